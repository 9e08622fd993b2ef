"""The posterior: a network that gives each pixel a distribution. Its mean is the template."""

import itertools
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.learn import copula, features, filters, layers, training, wiener
from lae21.learn.architectures import UNet, sampled
from lae21.learn.estimator import Fit, TrainingData
from lae21.learn.marginals import Binning
from lae21.maps import statistics
from lae21.maps.dataset import IONIZED_BELOW, Domain, Maps, Survey, join, take
from lae21.seeds import generator
from lae21.settings.posterior import Posterior

VALIDATIONS = 4
WITHOUT_WIDTHS = 0.2  # the share of training maps
# Weights from the end of the schedule have the truest spread, so a chance lead does not beat them.
SLACK = 0.02
# The most maps that follow the training's progress, and that fit the draws.
WATCHED_MAPS, COPULA_MAPS = 96, 320
# The wide prior leaves a volume's mean very uncertain, so that counts this little in its error.
MEAN_WEIGHT = 0.2
# The empty sky around a field, in sides of a training map, for a network that filters only nearby.
WIDE_MARGIN = 0.5


@dataclass(frozen=True)
class Distribution:
    """The posterior of a stack of maps."""

    fit: Fit
    survey: Survey
    domain: Domain
    chances: Array  # [map, x, y(, layer), bin], with the margin of a real field
    ionized: Array | None = None  # from a joint network, each cell's chance of being ionized

    @property
    def mean(self) -> Array:
        """Each pixel's expected value."""
        return filters.without_margin(self._binning.mean(self.chances), self.survey)

    @property
    def sigma(self) -> Array:
        """Each pixel's standard deviation."""
        return filters.without_margin(self._binning.sigma(self.chances), self.survey)

    def below(self, value: float) -> Array:
        """Each pixel's probability of lying below `value`."""
        return filters.without_margin(self._binning.below(self.chances, value), self.survey)

    def draws(self, count: int, seed: int = 0) -> Array:
        """[draw, map, x, y]: maps that the data allow, with the right power and histogram."""
        k, spectrum = self.fit.weights["copula.k"], self.fit.weights["copula.spectrum"]
        rng = generator(seed, "draws")
        maps = copula.draw(rng, self._binning, self.chances, k, spectrum, self.domain, count)
        return np.stack([filters.without_margin(stack, self.survey) for stack in maps])

    @property
    def _binning(self) -> Binning:
        return Binning(self.fit.weights["knots"])


def fit(data: TrainingData, settings: Posterior) -> Fit:
    """Train the U-Net, and then fit the spectrum of its draws."""
    untrained = _untrained(data, settings)
    tables, constants = untrained.weights, untrained.constants

    def stacked(maps: Maps) -> training.Stack:
        """The inputs, perhaps the completeness and the ionized cells, the target, perhaps its bin."""
        target = maps.target(data.target)
        answers: list[Array] = [(target - constants["mean"]) / constants["spread"]]
        if untrained.reads_radio:
            answers.insert(0, maps.neutral_fraction < IONIZED_BELOW)
        if settings.bins:
            answers.append(Binning(tables["knots"]).index(target))
        if maps.survey.completeness is not None:
            answers.insert(0, maps.survey.covered)
        given, told = features.inputs(untrained, maps.survey, data.domain)
        return np.stack(given + answers, -1, dtype=np.float32), told

    stack, fresh = stacked(data.train), data.fresh
    watched = _some(data.validation, WATCHED_MAPS)

    def validate(weights: layers.Weights) -> dict[str, float]:
        trained = Fit(tables | weights, constants)
        maps = _mean(trained, _outputs(trained, watched.survey, data.domain, views=1))
        truth = watched.target(data.target)
        unexplained = float(np.mean((maps - truth) ** 2)) / constants["spread"] ** 2
        r = float(statistics.finite_mean(statistics.pearson(maps, truth)))
        return {"validation_r": r, "validation_error": unexplained, "merit": -unexplained}

    state, step = _learner(untrained, stack, data, settings)
    trainer = training.Trainer(
        state,
        step,
        weights=lambda state: state["weights"],
        validate=validate,
        epochs=settings.epochs,
        batch=settings.batch,
        validate_every=-(-settings.epochs // VALIDATIONS),
        # New maps cannot be overfitted, and a few validation skies would choose by chance.
        slack=np.inf if fresh else SLACK,
        passes=settings.passes,
    )
    weights, log = training.train(
        trainer, (lambda first: map(stacked, fresh(first))) if fresh else stack, data
    )
    trained = Fit(tables | weights, constants, log)
    if settings.bins and not data.domain.layers:
        # The few validation boxes alone would leave their own cosmic variance in the spectrum.
        maps = join([take(m, slice(None)) for m in (data.train, data.validation)])
        trained.weights["copula.k"], trained.weights["copula.spectrum"] = draws_spectrum(
            trained, maps, data
        )
    return trained


def draws_spectrum(fit: Fit, maps: Maps, data: TrainingData) -> tuple[Array, Array]:
    """k, and the spectrum that gives draws the right power on these maps."""
    maps, rng = _some(maps, COPULA_MAPS), generator(data.seed, "copula")
    chances, binning = (
        _outputs(fit, maps.survey, data.domain, views=4),
        Binning(fit.weights["knots"]),
    )
    return copula.fit_spectrum(rng, binning, chances, maps.target(data.target), data.domain)


channels = features.channels


def predict(fit: Fit, survey: Survey, domain: Domain) -> Array:
    """The posterior mean."""
    return filters.without_margin(_mean(fit, _outputs(fit, survey, domain)), survey)


def predict_once(fit: Fit, survey: Survey, domain: Domain) -> Array:
    """The posterior mean from one of the views that `predict` averages."""
    return filters.without_margin(_mean(fit, _outputs(fit, survey, domain, views=1)), survey)


def distribution(fit: Fit, survey: Survey, domain: Domain) -> Distribution:
    """Each pixel's distribution, from which the mean, σ, probabilities and draws follow."""
    if not fit.constants["bins"]:
        raise InputError("this network gives only a mean; train it on maps with posterior.bins > 0")
    outputs = _outputs(fit, survey, domain)
    ionized = filters.without_margin(outputs[..., -1], survey) if fit.reads_radio else None
    return Distribution(fit, survey, domain, outputs[..., : int(fit.constants["bins"])], ionized)


def _untrained(data: TrainingData, settings: Posterior) -> Fit:
    """The architecture, the scalings and the bins."""
    target = data.train.target(data.target)
    linear = Fit({}, {"is_wide": True, "mean": float(target.mean(dtype=float))})
    if not data.fresh:
        linear = wiener.fit(data)
    tables = {f"wiener.{name}": table for name, table in linear.weights.items()}
    names = ("levels", "width", "bins", "members", "use_uv")
    constants = linear.constants | {"spread": float(target.std(dtype=float)) or 1.0}
    constants |= {name: getattr(settings, name) for name in names}
    if data.train.survey.widths is not None and not data.fresh:
        constants["use_widths"] = True
    if data.train.survey.radio_mk is not None:
        constants["reads_radio"] = True
    if settings.bins:
        tables["knots"] = Binning.of(target, settings.bins).knots
    return Fit(tables, constants)


def _some(maps: Maps, most: int) -> Maps:
    return take(maps, slice(None, None, -(-len(maps.box) // most)))


def _network(fit: Fit, lowering: str | None = None) -> UNet:
    levels, width, bins = (int(fit.constants[name]) for name in ("levels", "width", "bins"))
    return UNet(levels, width, max(bins, 1) + fit.reads_radio, lowering)


def _members(weights: layers.Weights) -> list[layers.Weights]:
    """Each ensemble member's own weights, from paths that start with `member<i>.`."""
    members: dict[str, layers.Weights] = {}
    for path in sorted(path for path in weights if path.startswith("member")):
        member, _, rest = path.partition(".")
        members.setdefault(member, {})[rest] = weights[path]
    return list(members.values())


def _random_coverage(key: jax.Array, shape: tuple[int, ...], share: float) -> jax.Array:
    """For a share of the maps: the edge of a field, and holes of many sizes with soft rims."""
    count, n = shape[:2]
    for_noise, for_sizes = jax.random.split(key)
    chosen, size, level, width, slant = jax.random.uniform(for_sizes, (5, count, 1, 1))
    noise = jax.random.uniform(for_noise, (count, n, n)) - 0.5
    k = np.hypot(np.fft.fftfreq(n)[:, None], np.fft.rfftfreq(n)).astype(np.float32)
    smooth = jnp.fft.irfft2(jnp.fft.rfft2(noise) * jnp.exp(-((k * 3 * 10**size) ** 2)), (n, n))
    holes = jnp.clip(3 * (0.4 + 2 * level - smooth / smooth.std((1, 2), keepdims=True)), 0, 1)
    rows, columns = np.indices((n, n))
    inside = (rows + (slant < 0.3) * columns) % n >= n * (width - 0.4)
    # As many again get shallower across their width.
    wave = jnp.cos(2 * np.pi * (jnp.where(slant < 0.5, rows, columns) / n + size))
    shallow = jnp.where(1 - chosen < share, 1 - 0.7 * level * (1 + width * wave) / 2, 1)
    coverage = jnp.where(chosen < share, holes * inside, 1) * shallow
    return jnp.broadcast_to(coverage.reshape(count, n, n, *(1,) * (len(shape) - 3)), shape)


def _learner(
    fit: Fit, first: training.Stack, data: TrainingData, settings: Posterior
) -> tuple[dict[str, Any], training.Step]:
    stack, conditions = first
    network, dtype = _network(fit), training.compute_type(data)
    has_completeness = data.train.survey.completeness is not None
    laes, answer = len(channels(fit)), -2 if settings.bins else -1
    inputs = stack.shape[-1] + answer - has_completeness - fit.reads_radio
    steps = settings.epochs * settings.passes * max(len(stack) // settings.batch, 1)
    schedule = optax.warmup_cosine_decay_schedule(0, settings.learning_rate, steps // 20, steps + 1)
    adam = optax.adamw(schedule, b2=0.98, weight_decay=0.05)
    rng = generator(data.seed, "weights")

    def draw(path: str, size: tuple[int, ...]) -> Array:
        if path == "head.bias" and settings.bins:
            shares = np.bincount(stack[..., -1].astype(int).ravel(), minlength=settings.bins)
            return np.append(np.log(shares / shares.sum() + 1e-9), [0.0] * fit.reads_radio)
        if path.endswith("bias"):
            return np.zeros(size)
        # A transposed layer's output sees half of its window along each axis.
        transposed = path.startswith("up") and "residual" not in path
        fan_in = np.prod(size[:-1]) / (2 ** (len(size) - 2) if transposed else 1)
        gain = 0.1 if path.startswith(("head", "adapt")) else 0.5 if "residual" in path else 1.0
        return rng.normal(0, gain / np.sqrt(fan_in), size)

    def step(state: Any, pair: training.Stack, key: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        batch, told = pair
        for_coverage, for_thinning = jax.random.split(key)
        coverage = _random_coverage(for_coverage, batch.shape[:-1], settings.masked_share)
        found = (
            jax.random.uniform(for_thinning, batch.shape[:3] + (1,) * (batch.ndim - 4)) < coverage
        )
        given = batch[..., :inputs].at[..., :laes].multiply(found[..., None])
        if has_completeness:
            coverage *= batch[..., inputs]
        if "widths" in channels(fit):
            # Some catalogues have no continuum, and their widths are all zero.
            size = (len(batch), *(1,) * (batch.ndim - 2))
            is_known = jax.random.uniform(jax.random.fold_in(key, 2), size) > WITHOUT_WIDTHS
            given = given.at[..., -1].multiply(is_known)
        shown, told = features.features(given, coverage, told, state["scalings"], fit.reads_radio)
        # Neighbouring cells say much the same, and their bins take half of a step's time.
        gap = 2 ** (batch.ndim - 2)
        cells = jnp.arange(0, batch[0, ..., 0].size, gap)
        cells += jax.random.bits(jax.random.fold_in(key, 3), cells.shape, jnp.uint8) % gap
        batch, shown = sampled(batch, cells), shown.astype(dtype)

        def loss(weights: layers.Weights) -> tuple[jax.Array, dict[str, jax.Array]]:
            outputs = jnp.stack(
                [layers.apply(network, w, shown, told, cells) for w in _members(weights)]
            )
            if not settings.bins:
                miss = outputs[..., 0] - batch[..., answer]
                offset = (MEAN_WEIGHT if fit.is_wide else 1) * miss.mean(-1) ** 2
                error = jnp.mean(miss.var(-1) + offset)
                return error, {"error": error}
            log_chances = jax.nn.log_softmax(outputs[..., : settings.bins])
            mean = jnp.sum(jnp.exp(log_chances) * state["centres"], axis=-1)
            # An array does not see a map's mean, which is left to the cross-entropy.
            error = jnp.var(mean - batch[..., answer], axis=-1).mean()
            surprise = -jnp.sum(
                log_chances * (batch[..., -1:] == jnp.arange(settings.bins)), -1
            ).mean()
            if fit.reads_radio:
                is_ionized = batch[..., answer - 1]
                surprise += optax.sigmoid_binary_cross_entropy(outputs[..., -1], is_ionized).mean()
            return 2 * error + surprise / 2, {"error": error, "cross_entropy": surprise}

        gradient, losses = jax.grad(loss, has_aux=True)(state["weights"])
        change, moments = adam.update(gradient, state["adam"], state["weights"])
        return {
            **state,
            "weights": optax.apply_updates(state["weights"], change),
            "adam": moments,
        }, losses

    scalings = features.scalings(fit, data.domain.shape, data.domain)
    example = stack[:1, ..., :inputs], stack[:1, ..., 0], conditions[:1], scalings
    shown, told = jax.eval_shape(partial(features.features, has_radio=fit.reads_radio), *example)
    weights = {
        f"member{member}.{path}": array
        for member in range(settings.members)
        for path, array in layers.initial_weights(network, shown.shape[1:], draw, told).items()
    }
    centres = Binning(fit.weights["knots"]).means if settings.bins else np.zeros(1)
    centres = ((centres - fit.constants["mean"]) / fit.constants["spread"]).astype(np.float32)
    moments = training.at_rest(adam, weights)
    return {"weights": weights, "adam": moments, "scalings": scalings, "centres": centres}, step


# Compiling takes longer than a real field does, and LLVM's higher levels gain nothing.
@partial(jax.jit, static_argnums=(0, 1), compiler_options={"xla_backend_optimization_level": 1})
def _forward(
    network: UNet,
    has_radio: bool,
    weights: layers.Weights,
    scalings: Any,
    stack: jax.Array,
    told: jax.Array,
) -> jax.Array:
    shown = features.features(stack[..., :-1], stack[..., -1], told, scalings, has_radio)
    outputs = layers.apply(network, weights, *shown)
    if has_radio:
        chances = jax.nn.softmax(outputs[..., :-1]), jax.nn.sigmoid(outputs[..., -1:])
        return jnp.concatenate(chances, axis=-1)
    return jax.nn.softmax(outputs) if network.outputs > 1 else outputs


def _outputs(fit: Fit, survey: Survey, domain: Domain, views: int | None = None) -> Array:
    """The mean output over the members and the symmetries of the square, each with its own shift.

    A network of the wide prior does without transposes, which would compile for a second shape.
    """
    is_one_map = len(survey.counts) == 1 and not domain.layers
    network = _network(fit, "once" if is_one_map else None)
    views = views or (4 if fit.is_wide else 8)
    margin = WIDE_MARGIN if fit.is_wide else filters.MARGIN_BOXES
    field = filters.with_margin(survey, domain, 2**network.levels, margin)
    given, conditions = features.inputs(fit, field, domain)
    stack = np.stack([*given, field.covered], -1, dtype=np.float32), conditions
    members = jax.device_put(_members(fit.weights))
    symmetries = list(itertools.product((False, True), (1, -1), (1, -1)))[:views]
    scalings = cache(partial(features.scalings, fit, domain=domain))
    forward = partial(_forward, network, fit.reads_radio)

    def averaged(pair: training.Stack) -> Array:
        batch, told = pair
        total = np.zeros((*batch.shape[:-1], network.outputs), np.float32)
        for shift, (swap, x, y) in enumerate(symmetries):
            order = (0, 2, 1, *range(3, batch.ndim)) if swap else range(batch.ndim)
            # Strided layers see each shift of the sky differently.
            view = np.roll(batch[:, ::x, ::y].transpose(order), (shift, shift // 2), (1, 2))
            for weights in members:
                seen = np.asarray(forward(weights, scalings(view.shape[1:-1]), view, told))
                seen = np.roll(seen, (-shift, -(shift // 2)), (1, 2))
                total += seen.transpose(order)[:, ::x, ::y]
        return total / (len(symmetries) * len(members))

    return training.in_batches(averaged, stack)


def _mean(fit: Fit, outputs: Array) -> Array:
    if bins := int(fit.constants["bins"]):
        return Binning(fit.weights["knots"]).mean(outputs[..., :bins])
    return fit.constants["mean"] + fit.constants["spread"] * outputs[..., 0]
