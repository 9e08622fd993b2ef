"""Score every method of one dataset on its test maps."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import numpy as np

from lae21.arrays import Array
from lae21.formats import products
from lae21.learn.census import score_census
from lae21.learn.estimator import Network, method_module
from lae21.learn.results import MethodResult, PosteriorResult, Results, SplitSize
from lae21.maps import gridding
from lae21.maps.cylinders import Cylinders
from lae21.maps.dataset import SPLITS, Dataset, Domain, Maps, take
from lae21.maps.reliability import reliability
from lae21.maps.scores import Cylindrical, Scorer, cylindrical
from lae21.maps.statistics import estimate
from lae21.seeds import generator, seed_of
from lae21.settings.maps import Spectroscopy

DRAWS, PIXELS_AT_ONCE = 20, 2**17


def score(
    *,
    dataset: Path,
    networks: list[Path],
    labels: list[str],
    name: str,
    target: str,
    seed: int,
    out: Path,
    spectroscopy: Spectroscopy | None = None,
    redshift_errors: tuple[float, ...] = (),
) -> None:
    data = products.load(dataset, Dataset, train=None, validation=None)
    test, domain = data.split("test"), data.domain
    scorer, sizes = Scorer(test, target, domain), _sizes(dataset, domain)
    trained = _suitable(dict(zip(labels, networks, strict=True)), domain)
    predictions, posterior = {}, None
    for label, network in trained.items():
        if label == "posterior" and "copula.k" in network.fit.weights:
            predictions[label], posterior = _posterior(network, test, scorer, seed)
        else:
            predictions[label] = network.predict(test.survey)
    methods = {
        label: MethodResult(
            scorer.score(predictions[label]), n.skill.collapsed, n.fit.constants, n.fit.log
        )
        for label, n in trained.items()
    }
    logging.info(
        "r: %s", ", ".join(f"{label} {m.score.r.value:.3f}" for label, m in methods.items())
    )
    counts, x_hi = (
        maps.reshape(len(maps), -1).sum(axis=1, dtype=float)
        for maps in (test.survey.counts, test.neutral_fraction)
    )
    x_hi /= np.prod(domain.shape)
    _, state, per_state = np.unique(test.state, return_inverse=True, return_counts=True)
    census = trained["posterior"].census if "posterior" in trained else None
    results = Results(
        name=name,
        target=target,
        domain=domain,
        f_alpha=data.f_alpha,
        sizes=sizes,
        n_lae=estimate(scorer.groups, counts),
        mean_x_hi=estimate(scorer.groups, x_hi),
        n_lae_by_state=np.bincount(state, counts) / per_state,
        x_hi_by_state=np.bincount(state, x_hi) / per_state,
        edges_per_mpc=scorer.shells.edges,
        k_per_mpc=scorer.shells.k,
        truth=scorer.score(scorer.truth),
        example_laes_e42=test.survey.luminosity_e42[scorer.shown],
        methods=methods,
        posterior=posterior,
        census=score_census(census, test, domain) if census else None,
    )
    if spectroscopy:
        errors = tuple(dict.fromkeys((spectroscopy.redshift_error, *redshift_errors)))
        cylinders = [_cylinders(predictions, test, domain)]
        for error in errors[1:]:
            follow_up = dataclasses.replace(spectroscopy, redshift_error=error)
            blurred = _with_error(trained, test, domain, follow_up, seed)
            cylinders.append(_cylinders(blurred, test, domain))
        results = dataclasses.replace(results, redshift_errors=errors, cylinders=cylinders)
    products.save(out, results, {"dataset": products.made_with(dataset, Dataset), "seed": seed})


def _suitable(paths: dict[str, Path], domain: Domain) -> dict[str, Network]:
    networks = {}
    for label, path in paths.items():
        network = products.load(path, Network)
        if not network.domain.is_like(domain):
            logging.warning(
                "%s is left out: it was trained on maps of another size or redshift", path
            )
            continue
        networks[label] = network
        if label == "bubbles":
            constants = network.fit.constants | {
                "radius_mpc": network.fit.constants["power_radius_mpc"]
            }
            fit = dataclasses.replace(network.fit, constants=constants)
            networks["bubbles-power"] = dataclasses.replace(network, fit=fit)
    return networks


def _sizes(dataset: Path, domain: Domain) -> dict[str, SplitSize]:
    sizes = {}
    with products.opened(dataset, Dataset) as file:
        for split in filter(file.__contains__, SPLITS):
            box, state, axis = (file[split][name][()] for name in ("box", "state", "axis"))
            per_view = np.unique_counts(3 * state + axis).counts
            originals = int(np.minimum(per_view, domain.slabs_per_box).sum())
            sizes[split] = SplitSize(len(set(box)), len(set(state)), originals, len(box))
    return sizes


def _posterior(
    network: Network, test: Maps, scorer: Scorer, seed: int
) -> tuple[Array, PosteriorResult]:
    whole = method_module("posterior").distribution(network.fit, test.survey, network.domain)
    step = max(1, PIXELS_AT_ONCE // network.domain.pixels**2)

    def part(start: int, count: int) -> Any:
        run = slice(start, start + count)
        return dataclasses.replace(whole, survey=take(test.survey, run), chances=whole.chances[run])

    draws = (
        part(i, step).draws(DRAWS, seed_of(seed, i)) for i in range(0, len(scorer.truth), step)
    )
    checks = reliability(
        generator(seed, "ranks"), draws, scorer.truth, scorer.groups, network.domain
    )
    result = PosteriorResult(checks, part(0, 1).draws(2, seed)[:, 0], part(0, 1).sigma[0])
    if network.target == "neutral_fraction":
        ionized = scorer.truth < 0.5
        brier = float(np.mean((whole.below(0.5) - ionized) ** 2))
        result = dataclasses.replace(result, brier=brier, brier_of_constant=float(ionized.var()))
    return whole.mean, result


def _with_error(
    networks: dict[str, Network], test: Maps, domain: Domain, follow_up: Spectroscopy, seed: int
) -> dict[str, Array]:
    """What the same networks predict when the redshifts have another error."""
    assert test.emitters
    placed = gridding.with_redshifts(generator(seed, "redshifts"), test.emitters, domain, follow_up)
    survey = gridding.grid_emitters(placed, domain, test.survey.counts.shape)
    return {label: network.predict(survey) for label, network in networks.items()}


def _cylinders(predictions: dict[str, Array], test: Maps, domain: Domain) -> dict[str, Cylindrical]:
    bins = Cylinders(domain.shape, domain.sides_mpc)
    return {
        label: cylindrical(cubes, test.brightness_mk, bins) for label, cubes in predictions.items()
    }
