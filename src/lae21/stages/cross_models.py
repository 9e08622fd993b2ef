"""Give each model's test maps to every model's networks, and rank those on mock observations."""

from pathlib import Path

import numpy as np

from lae21.forecast import mocks
from lae21.forecast.instrument import Coverages
from lae21.forecast.measure import rank_templates
from lae21.forecast.observation import Observation
from lae21.formats import products
from lae21.learn.estimator import Network
from lae21.learn.results import Match, Matrix
from lae21.maps.dataset import Dataset, take
from lae21.maps.scores import Scorer
from lae21.seeds import generator
from lae21.settings.forecast import Forecast

MOST_MAPS = 96


def cross_models(
    *,
    datasets: list[Path],
    networks: list[Path],
    instruments: Path,
    survey: str,
    settings: Forecast,
    seed: int,
    out: Path,
) -> None:
    trained = [products.load(path, Network) for path in networks]
    coverages, matches = products.load(instruments, Coverages).instruments, []
    for path in datasets:
        data = products.load(path, Dataset, train=None, validation=None)
        domain, truth = data.domain, data.name.split("-")[0]
        if not domain.is_like(trained[0].domain):
            continue
        count = len(data.split("test").box)
        test = take(data.split("test"), slice(None, None, -(-count // MOST_MAPS)))
        scorer = Scorer(test, "brightness", domain)
        templates = {
            f"{network.dataset.split('-')[0]} {network.method}": network.predict(test.survey)
            for network in trained
            if network.domain.is_like(domain)
        }
        significance: dict[str, dict[str, float]] = {name: {} for name in templates}
        power = scorer.shells.power(scorer.truth).mean(axis=0)
        for instrument, coverage in coverages.items():
            observation = Observation(coverage, settings, domain.redshift, domain.cosmology)
            # As many maps as the survey's area holds stand for it, as far as there are any.
            wanted = round(
                settings.area_deg2 * np.radians(observation.distance_mpc / domain.box_mpc) ** 2
            )
            rng = generator(seed, "ranking", truth)
            seen = rng.permutation(len(test.box))[: max(wanted, 1)]
            noise = mocks.map_contamination(
                observation, domain.shape, domain.box_mpc, domain.depth_mpc
            )
            observed = mocks.observe(scorer.truth[seen], noise, rng)
            candidates = {name: maps[seen] for name, maps in templates.items()}
            for fit in rank_templates(observed, candidates, scorer.shells, noise, target=power):
                significance[fit.name][instrument] = fit.significance
        for name, maps in templates.items():
            score, (model, method) = scorer.score(maps), name.split()
            matches.append(Match(truth, model, method, score.r, score.r_k, significance[name]))
    products.save(out, Matrix(survey, scorer.shells.k, len(seen), matches), settings)
