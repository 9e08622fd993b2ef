"""The paper's conditional GAN: cGAN + λ·L1, with Adam. A prediction is one draw."""

import itertools
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lae21.arrays import Array
from lae21.learn import layers, tiles, training
from lae21.learn.architectures import Discriminator, Generator
from lae21.learn.estimator import Fit, TrainingData
from lae21.learn.fitting import judge, merit
from lae21.maps.dataset import Domain, Survey
from lae21.seeds import generator
from lae21.settings.pix2pix import Pix2Pix

VALIDATIONS = 50
# The draws in `pix2pix-mean`: twice through the eight symmetries of the square.
MEAN_OF_DRAWS = 16


def fit(data: TrainingData, settings: Pix2Pix) -> Fit:
    """Train the generator against the discriminator, and keep the generator."""
    target = data.train.target(data.target)
    if data.target == "neutral_fraction":
        scale = 1.0
    else:
        scale = settings.brightness_scale_mk or 1.05 * float(target.max())
    constants = {
        "levels": settings.levels,
        "filters": settings.generator_filters,
        "dropout": settings.dropout,
        "luminosity_scale_e42": settings.luminosity_scale_erg_s / 1e42,
        "target_scale": scale,
    }
    inputs = _scaled(data.train.survey.luminosity_e42, constants["luminosity_scale_e42"])

    def validate(weights: layers.Weights) -> dict[str, float]:
        skill = judge(predict(Fit(weights, constants), data.validation.survey, data.domain), data)
        rank = merit(skill.r, skill.power_mismatch) if settings.keep == "best" else 0.0
        return {"validation_r": skill.r, "power_mismatch": skill.power_mismatch, "merit": rank}

    state, step = adversaries(settings, data.domain.shape, data.seed, training.compute_type(data))
    trainer = training.Trainer(
        state,
        step,
        weights=lambda state: state["mean"],
        validate=validate,
        epochs=settings.epochs,
        batch=settings.batch,
        validate_every=-(-settings.epochs // VALIDATIONS),
    )
    weights, log = training.train(
        trainer, np.concatenate([inputs, _scaled(target, scale)], -1), data
    )
    return Fit(weights, constants, log)


def adversaries(
    settings: Pix2Pix,
    shape: tuple[int, ...],
    seed: int,
    dtype: Any = jnp.float32,
    lowering: str | None = None,
) -> tuple[dict[str, Any], training.Step]:
    """The first state of both networks and optimisers, and the step that updates each once."""
    painter = Generator(settings.levels, settings.generator_filters, settings.dropout, lowering)
    critic = Discriminator(settings.discriminator_filters, lowering)
    rng = generator(seed, "weights")

    def draw(path: str, size: tuple[int, ...]) -> Array:
        return (
            np.zeros(size)
            if path.endswith("bias")
            else rng.normal(path.endswith("scale"), 0.02, size)
        )

    def updated(name: str, state: dict[str, Any], gradient: Any) -> dict[str, Any]:
        change, moments = optax.adam(**state["adam"]).update(gradient, state[f"{name}_adam"])
        return {**state, name: optax.apply_updates(state[name], change), f"{name}_adam": moments}

    def step(state: Any, batch: jax.Array, key: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        laes, truth = batch[..., :1], batch[..., 1:]

        def logits(weights: layers.Weights, *stacks: jax.Array) -> jax.Array:
            pairs = jnp.concatenate([jnp.concatenate([laes, maps], -1) for maps in stacks])
            return layers.apply(critic, weights, pairs.astype(dtype))

        def critic_loss(weights: layers.Weights) -> jax.Array:
            of_truth, of_fake = jnp.split(logits(weights, truth, fake), 2)
            return (jax.nn.softplus(-of_truth) + jax.nn.softplus(of_fake)).mean()

        def painter_loss(maps: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
            gan = jax.nn.softplus(-logits(state["discriminator"], maps)).mean()
            l1 = jnp.abs(maps - truth).mean()
            return gan + state["l1_weight"] * l1, {"gan": gan, "l1": l1}

        # One pass of the generator serves both updates.
        fake, pull_back = jax.vjp(
            lambda weights: layers.apply(painter, weights, laes.astype(dtype), key),
            state["generator"],
        )
        loss, gradient = jax.value_and_grad(critic_loss)(state["discriminator"])
        state = updated("discriminator", state, gradient)
        to_fake, losses = jax.grad(painter_loss, has_aux=True)(fake)
        state = updated("generator", state, pull_back(to_fake)[0])
        # The two networks circle their balance, and the mean of the weights lies nearer to it.
        steps = jnp.minimum(state["averaging_steps"], 1 + state["generator_adam"][0].count / 5)
        mean = optax.incremental_update(state["generator"], state["mean"], 1 / steps)
        return {**state, "mean": mean}, {"discriminator": loss, **losses}

    weights = {
        "generator": layers.initial_weights(painter, (*shape, 1), draw),
        "discriminator": layers.initial_weights(critic, (*shape, 2), draw),
    }
    adam = {"learning_rate": settings.learning_rate, "b1": settings.beta_1, "b2": settings.beta_2}
    moments = {
        f"{name}_adam": training.at_rest(optax.adam(**adam), w) for name, w in weights.items()
    }
    # As part of the state these need no compilation of their own, which the search would pay for.
    numbers = {name: getattr(settings, name) for name in ("l1_weight", "averaging_steps")}
    numbers = jax.tree.map(np.float32, numbers | {"adam": adam})
    return weights | moments | numbers | {"mean": weights["generator"]}, step


def channels(fit: Fit) -> tuple[str, ...]:
    """It reads the summed luminosity alone."""
    return ("luminosity_e42",)


def variants(fit: Fit) -> dict[str, Fit]:
    """The mean of many draws, which is the fair template to set against the posterior's mean."""
    return {"pix2pix-mean": Fit(fit.weights, fit.constants | {"draws": MEAN_OF_DRAWS}, fit.log)}


def predict(fit: Fit, survey: Survey, domain: Domain) -> Array:
    """One draw of the generator, with a fixed seed, or the mean of as many as the fit asks for."""
    constants = fit.constants
    painter = Generator(int(constants["levels"]), int(constants["filters"]), constants["dropout"])
    weights, draws = jax.device_put(fit.weights), int(constants.get("draws", 1))

    def paint(luminosity_e42: Array) -> Array:
        inputs = _scaled(luminosity_e42, constants["luminosity_scale_e42"])
        maps = training.in_batches(partial(_mean_draw, painter, weights, draws), inputs)[..., 0]
        return (maps + 1) * np.float32(constants["target_scale"] / 2)

    if survey.coverage is None:
        return paint(survey.luminosity_e42)
    return tiles.over_field(paint, survey, domain.pixels)


def _mean_draw(painter: Generator, weights: layers.Weights, draws: int, inputs: Array) -> Array:
    """The mean of draws that each have their own dropout, symmetry of the square and shift."""
    symmetries = itertools.cycle(itertools.product(((0, 1, 2, 3), (0, 2, 1, 3)), (1, -1), (1, -1)))
    total = np.zeros(inputs.shape, np.float32)
    for seed, (order, x, y) in enumerate(itertools.islice(symmetries, draws)):
        # The generator sees edges where a periodic map has none, and strides where they fall.
        shift = (seed * inputs.shape[1] * np.array([0.7549, 0.5698])).astype(int)
        view = np.roll(inputs[:, ::x, ::y].transpose(order), shift, (1, 2))
        drawn = np.roll(np.asarray(_draw(painter, weights, view, seed)), -shift, (1, 2))
        total += drawn.transpose(order)[:, ::x, ::y]
    return total / draws


@partial(jax.jit, static_argnums=0)
def _draw(painter: Generator, weights: layers.Weights, inputs: jax.Array, seed: int) -> jax.Array:
    return layers.apply(painter, weights, inputs, jax.random.key(seed), True)


def _scaled(maps: Array, scale: float) -> Array:
    """[0, scale] → [−1, 1], with a channel axis."""
    return (2 * np.minimum(maps / np.float32(scale), 1) - 1)[..., None]
