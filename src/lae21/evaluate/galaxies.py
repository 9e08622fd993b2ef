"""The empirical galaxies, measured as observers measure theirs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.snapshot import Snapshot
from lae21.evaluate.results import GalaxyChecks
from lae21.igm.states import State
from lae21.igm.supply import Supply
from lae21.lya import empirical, measurements, selection, survey
from lae21.lya.galaxies import Galaxies
from lae21.maps import gridding, pairs, slabs
from lae21.maps.dataset import Domain
from lae21.maps.observing import observe_stack
from lae21.maps.recipe import depth_of
from lae21.maps.statistics import Estimate, estimate
from lae21.seeds import generator
from lae21.settings.galaxies import GalaxyModel
from lae21.settings.surveys import REAL_SURVEYS, SurveyDesign

X_HI = np.linspace(0, 0.9, 10)
# α_esc, R_max in Mpc and the UV slope of the excursion set: the middle of the Sh models.
SOURCES = (-0.25, 30.0, 2.5)
# Observers quote the bias at 8 Mpc/h, which is in the middle of these separations.
SEPARATIONS_MPC = (8.0, 16.0)
# Each box gives so many catalogues, with galaxies drawn anew, to beat down their shot noise.
CATALOGUES, MAPS = 8, 9


def check_galaxies(
    boxes: Sequence[Callable[[float], Snapshot]], model: GalaxyModel
) -> GalaxyChecks:
    """Measure boxes, each of which is given as a function of redshift."""
    rows: dict[tuple[str, float], list[Array]] = defaultdict(list)
    for number, at_redshift in enumerate(boxes):
        for redshift, (log_luminosity, *_) in measurements.LYA_POINTS.items():
            box, rng = at_redshift(redshift), generator("galaxy checks", number, redshift)
            supply = Supply.of(box, *SOURCES)
            neutral = [supply.at_mean(x_hi) for x_hi in X_HI]
            drawn = [empirical.draw_galaxies(rng, box, model) for _ in range(CATALOGUES)]
            rows["lya", redshift].append(
                np.mean([_counts(box, neutral, g, log_luminosity) for g in drawn], 0)
            )
            distances = (np.abs(g.uv_magnitude[:, None] - measurements.UV_POINTS[0]) for g in drawn)
            rows["uv", redshift].append(
                np.mean([(d < 0.25).sum(0) for d in distances], 0) / 0.5 / box.box_mpc**3
            )
            if redshift in measurements.BIAS:
                design = REAL_SURVEYS[measurements.BIAS[redshift][0]]
                published = supply.at_mean(measurements.X_HI[redshift][0])
                for name, x_hi in (("ionized", neutral[0]), ("patchy", published)):
                    # Both see the same galaxies, so that their difference is that of the gas.
                    rng = generator("clustering", number, redshift)
                    rows[name, redshift].append(
                        _clustering(rng, box, State(x_hi, {}), model, design)
                    )
    groups, first = np.arange(len(boxes)), empirical.CALIBRATION_REDSHIFT
    ionized, patchy = (
        {str(z): np.array(rows[name, z]).T for z in measurements.BIAS}
        for name in ("ionized", "patchy")
    )

    def bias(laes: Array, matter: Array, _: Array) -> Estimate:
        return estimate(groups, laes, matter, combine=lambda a, b: np.sqrt(np.maximum(a / b, 0)))

    return GalaxyChecks(
        uv_per_mpc3_mag=estimate(groups, np.array(rows["uv", first])),
        lya_per_mpc3_dex=estimate(
            groups, np.array(rows["lya", first])[:, 0] / measurements.BIN_DEX
        ),
        x_hi=X_HI,
        counts_per_mpc3={
            str(z): estimate(groups, np.sum(rows["lya", z], axis=-1))
            for z in measurements.LYA_POINTS
            if z != first
        },
        ionized_bias={z: bias(*measured) for z, measured in ionized.items()},
        patchy_bias={z: bias(*measured) for z, measured in patchy.items()},
        per_deg2={z: estimate(groups, density) for z, (*_, density) in patchy.items()},
    )


def _counts(box: Snapshot, states: list[Array], galaxies: Galaxies, log_luminosity: Array) -> Array:
    """[state, bin]: the LAEs per Mpc³ in the measured bins."""
    edges = 10 ** (
        log_luminosity[0] - 42 + measurements.BIN_DEX * np.arange(-0.5, len(log_luminosity))
    )
    seen = (selection.observe(box, x_hi, galaxies, axis=2, limit_e42=edges[0]) for x_hi in states)
    return np.array([np.histogram(s.luminosity_e42, edges)[0] for s in seen]) / box.box_mpc**3


def _clustering(
    rng: np.random.Generator, box: Snapshot, state: State, model: GalaxyModel, design: SurveyDesign
) -> Array:
    """The angular correlation of the catalogue and of the matter, and the catalogue's density."""
    depth_mpc, limit = depth_of(design, box.cosmology), survey.limit_erg_s(design, box.cosmology)
    assert depth_mpc
    offset_kms = float(empirical.median_offset_kms(1e11, model))
    domain = Domain(
        box.box_mpc, box.cells, depth_mpc, 0, box.redshift, box.cosmology, limit, offset_kms
    )
    made: list[pairs.Pair] = []
    matter = []
    for _ in range(CATALOGUES):
        cuts, galaxies = (
            slabs.plan_cuts(rng, MAPS, [0], (0, 1, 2), domain),
            empirical.draw_galaxies(rng, box, model),
        )
        made += pairs.cut_pairs(box, state, galaxies, cuts, domain, design)
        matter += [_correlation(slabs.project(box.grid, cut, domain) - 1, domain) for cut in cuts]
    listed, completeness = observe_stack(rng, pairs.laes_of(made), len(made), design, domain)
    maps = gridding.grid_emitters(listed, domain, (len(made), *domain.shape))
    maps = replace(maps, completeness=completeness)
    expected = np.mean((maps.mean_count * maps.covered) ** 2)
    laes = _correlation(maps.contrast(maps.mean_count), domain) / expected
    area_deg2 = np.degrees(box.box_mpc / box.cosmology.distance_mpc(box.redshift)) ** 2
    return np.array([laes, np.mean(matter), len(listed.map) / len(made) / area_deg2])


def _correlation(contrasts: Array, domain: Domain) -> float:
    """The mean product of pixels that are `SEPARATIONS_MPC` apart, in periodic maps."""
    lags = np.fft.fftfreq(domain.pixels, 1 / domain.box_mpc)
    distance, (near, far) = np.hypot(lags[:, None], lags), SEPARATIONS_MPC
    products = np.fft.irfft2(np.abs(np.fft.rfft2(contrasts)) ** 2, domain.shape) / domain.pixels**2
    return float(products[..., (distance >= near) & (distance <= far)].mean())
