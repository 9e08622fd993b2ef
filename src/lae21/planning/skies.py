"""The skies that the table is measured on: a large box in many states, with its LAEs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.realisation import Realisation
from lae21.cosmos.snapshot import Snapshot
from lae21.igm import excursion, sources
from lae21.igm.states import State
from lae21.igm.supply import Supply, own_photons
from lae21.igm.transfer.cosmological import Run
from lae21.igm.transfer.timeline import Timeline
from lae21.lya.sources import GalaxySource
from lae21.maps.dataset import Domain, Emitters
from lae21.maps.pairs import cut_pairs
from lae21.maps.slabs import Cut
from lae21.settings.excursion import Excursion
from lae21.settings.surveys import SurveyDesign
from lae21.settings.transfer import Transfer

# Noise can lift LAEs above a limit, so they are kept down to this share of the deepest.
FAINTEST_SHARE = 0.6


@dataclass(frozen=True)
class Sky:
    """A whole periodic box in redshift space, with the line of sight along its last axis."""

    family: str
    x_hi: float
    reach: float  # where an excursion set's largest sphere lies in its range, from −1 to 1
    domain: Domain
    brightness_mk: Array  # in half precision
    laes: Emitters


@dataclass(frozen=True)
class Skies:
    """All the skies of one box."""

    skies: list[Sky]


@dataclass(frozen=True)
class SkyRanges:
    """What the skies of a box are to cover."""

    redshifts: tuple[float, float]
    x_hi: tuple[float, float]
    states: int  # of each family at each redshift
    limit_erg_s: float  # of the deepest survey
    transfer: Transfer
    excursion: Excursion
    uv_slope: float


def make_skies(
    rng: np.random.Generator, universe: Realisation, source: GalaxySource, ranges: SkyRanges
) -> Iterator[Sky]:
    """Yield the skies of every family at both ends of the redshifts and in their middle."""
    history = _history(universe, ranges.transfer)
    slopes = {"Sl": ranges.excursion.alpha_esc_low, "Sh": ranges.excursion.alpha_esc_high}
    for redshift in np.linspace(*ranges.redshifts, 3).tolist():
        box = universe.snapshot(redshift)
        sky = partial(_sky, rng, box, source, ranges.limit_erg_s)
        for x_hi in _neutral_fractions(rng, ranges):
            nearest = min(history, key=lambda mean: abs(mean - x_hi))
            yield sky("H", history[nearest].astype(np.float32), 0.0)
        for family, alpha_esc in slopes.items():
            for neutral, reach in _excursion_sets(rng, box, sum(alpha_esc) / 2, ranges):
                yield sky(family, neutral, reach)


def _history(universe: Realisation, transfer: Transfer) -> dict[float, Array]:
    """The neutral fractions after each step of the radiative transfer, by their mean."""
    run = Run(Timeline(partial(universe.snapshot, velocities=False), transfer), transfer)
    progress, states = run.start(), {}
    for _ in run.steps:
        run.advance(progress)
        neutral = progress.field.neutral
        states[round(float(neutral.mean(dtype=float)), 2)] = neutral.astype(np.float16)
    return states


def _strata(rng: np.random.Generator, count: int) -> Array:
    """One number from each of `count` equal parts of 0 to 1."""
    return (np.arange(count) + rng.random(count)) / count


def _neutral_fractions(rng: np.random.Generator, ranges: SkyRanges) -> Array:
    """Means in a random order, which lie closer towards 0 and 1, where the spectra change fastest."""
    low, high = np.arcsin(np.sqrt(ranges.x_hi))
    return rng.permutation(np.sin(low + (high - low) * _strata(rng, ranges.states)) ** 2)


def _excursion_sets(
    rng: np.random.Generator, box: Snapshot, alpha_esc: float, ranges: SkyRanges
) -> Iterator[tuple[Array, float]]:
    """Neutral fractions that each have their own mean and largest sphere, from one pass."""
    shares, (low, high) = _strata(rng, ranges.states), ranges.excursion.r_max_mpc
    photons = sources.photons(box, alpha_esc, ranges.uv_slope)
    in_cell = own_photons(box, photons)
    supplies = excursion.photons_per_atom(
        photons, box.grid, box_mpc=box.box_mpc, r_max_mpc=(low + (high - low) * shares).tolist()
    )
    for supply, x_hi, share in zip(supplies, _neutral_fractions(rng, ranges), shares, strict=True):
        yield Supply(supply, in_cell).at_mean(x_hi), float(2 * share - 1)


def _sky(
    rng: np.random.Generator,
    box: Snapshot,
    source: GalaxySource,
    limit_erg_s: float,
    family: str,
    neutral: Array,
    reach: float,
) -> Sky:
    sides = (box.box_mpc, box.cells) * 2
    faintest, offset_kms = FAINTEST_SHARE * limit_erg_s, source.line_offset_kms(box)
    domain = Domain(*sides, box.redshift, box.cosmology, faintest, offset_kms)
    galaxies = source.galaxies(box, "signals", rng.integers(2**62))
    cut = Cut(0, int(rng.integers(3)), 0.0, (0, 0))
    (pair,) = cut_pairs(box, State(neutral, {}), galaxies, [cut], domain, SurveyDesign(faintest))
    laes = replace(pair.emitters, position_mpc=pair.emitters.position_mpc % box.box_mpc)
    x_hi = float(neutral.mean(dtype=float))
    return Sky(family, x_hi, reach, domain, pair.brightness_mk.astype(np.float16), laes)
