"""The table of signal spectra: polynomials in a survey's properties, for each bin of k.

They are fitted to many random surveys of a few large boxes. Each fit leaves one box out, so that
the fits' scatter gives the error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lae21.arrays import Array
from lae21.forecast.squared import HIGHEST_PER_MPC
from lae21.formats import products
from lae21.settings.entries import SHARED_X_HI
from lae21.settings.surveys import SurveyDesign
from lae21.settings.wide import SurveyRange

FILE = Path(__file__).parents[1] / "shipped" / "signals.h5"
FAMILIES = ("H", "Sl", "Sh")
TABLE_REDSHIFT_ERROR = 0.0007
# States of the radiative transfer count up to here, a little beyond the H models. More neutral ones
# come from far earlier sources, and their 21 cm power passes through a null.
MOST_H_X_HI = 1.06 * SHARED_X_HI
# Below about this density of LAEs, a correlation goes as its root.
SPARSE_PER_MPC3 = 2e-4
# The pull of every coefficient towards zero, as a share of one sample's weight.
RIDGE = 0.01


@dataclass(frozen=True)
class Setup:
    """A universe and a survey of it. Any field may also be an array of several."""

    family: Any
    x_hi: Any
    redshift: Any
    limit_e42: Any
    depth_mpc: Any
    has_filter: Any
    noise: Any
    completeness: Any  # of bright LAEs
    at_limit: Any  # the completeness there, over that
    depth_range_mag: Any
    interlopers: Any
    laes_per_mpc3: Any = 0.0  # those that are listed, without the interlopers
    reach: Any = None  # as in a `Sky`; None stands for the mean over its range

    @classmethod
    def of(
        cls,
        family: Any,
        x_hi: Any,
        redshift: float,
        design: SurveyDesign,
        limit_e42: float,
        depth_mpc: float,
    ) -> "Setup":
        """The setup of a survey, whose density of LAEs is still to be found."""
        at_limit, bright = design.completeness
        faults = design.noise, bright, at_limit / bright, design.depth_range_mag, design.interlopers
        has_filter = bool(design.band_angstrom)
        return cls(family, x_hi, redshift, limit_e42, depth_mpc, has_filter, *faults)


@dataclass(frozen=True)
class Binning:
    """The bins of the table's spectra."""

    box_mpc: float
    edges_per_mpc: Array  # in k⊥
    k_per_mpc: Array
    k_parallel_per_mpc: Array  # the centres of a cube's bins

    @property
    def square_per_mpc(self) -> Array:
        """The rings in which a squared cube is measured."""
        return self.k_per_mpc[self.edges_per_mpc[1:] < HIGHEST_PER_MPC]


@dataclass(frozen=True)
class Sample:
    """The spectra of one survey of one sky, by name."""

    setup: Setup
    spectra: dict[str, Array]


@dataclass(frozen=True)
class Measured:
    """All the samples of one box."""

    binning: Binning
    samples: list[Sample]


@dataclass(frozen=True)
class SignalTable:
    """The coefficients [fit, term, *bins] of each spectrum of maps and of cubes, by name."""

    binning: Binning
    surveys: SurveyRange
    x_hi: tuple[float, float]
    is_toy: bool
    log_density: Array  # [term], of one fit to all boxes
    maps: dict[str, Array]
    cubes: dict[str, Array]
    radio_maps: Array | None = None  # [fit, term, measure, ring], of `planning.radio_maps`' ρ

    @property
    def boxes(self) -> int:
        """The number of boxes behind it, and so of fits."""
        return len(self.maps["lae"])

    def with_density(self, setup: Setup) -> Setup:
        """Return the setup with the density of LAEs that its survey lists."""
        return replace(setup, laes_per_mpc3=np.exp(_density_terms(setup) @ self.log_density))

    def spectra(self, kind: str, setup: Setup, *names: str) -> list[Array]:
        """Return the named spectra [fit, setup, *bins] of `maps` or `cubes`. A method names its r."""
        fits, terms = getattr(self, kind), cache(lambda of: of(setup, kind == "maps"))

        def spectrum(name: str) -> Array:
            if name == "posterior":
                return spectrum("lae") + spectrum("gain")
            each = fits[name]
            flat = terms(_terms_of(name)) @ each.reshape(*each.shape[:2], -1)
            return np.asarray(flat.reshape(len(each), -1, *each.shape[2:]))

        return list(map(spectrum, names))

    def radio_map_slopes(self, setup: Setup) -> Array:
        """Return the slopes [fit, setup, measure, ring] of a radio map's ρ."""
        assert self.radio_maps is not None
        return np.einsum("st,ftmr->fsmr", _radio_terms(setup), self.radio_maps)


@cache
def shipped_table() -> SignalTable:
    """Return the table that ships with lae21. The workflow's target `shipped` remakes it."""
    return products.load(FILE, SignalTable)


def fit_table(
    maps: Sequence[Measured],
    cubes: Sequence[Measured],
    surveys: SurveyRange,
    x_hi: tuple[float, float],
    is_toy: bool,
    radio: Sequence[Measured] = (),
) -> SignalTable:
    """Fit the samples of each box."""
    every = _stacked([sample for box in (*maps, *cubes) for sample in box.samples])
    counts = every.laes_per_mpc3 * maps[0].binning.box_mpc ** 3
    # Among many LAEs, the scatter between skies exceeds that of the count.
    weights = np.sqrt(counts / (counts + 100))
    logs = np.log(np.maximum(every.laes_per_mpc3, 1e-30))
    density = _solved(_density_terms(every) * weights[:, None], logs * weights, 1e-3 * RIDGE)
    fits = _fits(maps, is_map=True), _fits(cubes, is_map=False)
    slopes = _radio_fits(radio) if radio else None
    return SignalTable(maps[0].binning, surveys, x_hi, is_toy, density, *fits, slopes)


def _radio_fits(boxes: Sequence[Measured]) -> Array:
    samples = [sample for each in boxes for sample in each.samples]
    box = np.repeat(np.arange(len(boxes)), [len(each.samples) for each in boxes])
    kept, rho = (np.array([each.spectra[name] for each in samples]) for name in ("kept", "rho"))
    terms = (_radio_terms(_stacked(samples))[..., None] * kept[:, None]).reshape(len(box), -1)
    solved = [_solved(terms[box != i], rho[box != i], 10 * RIDGE) for i in range(len(boxes))]
    return np.array(solved, np.float32).reshape(len(boxes), -1, kept.shape[1], rho.shape[1])


def _fits(boxes: Sequence[Measured], is_map: bool) -> dict[str, Array]:
    fits = {}
    for name in dict.fromkeys(name for sample in boxes[0].samples for name in sample.spectra):
        held = [[sample for sample in each.samples if name in sample.spectra] for each in boxes]
        samples = [sample for each in held for sample in each]
        box = np.repeat(np.arange(len(boxes)), list(map(len, held)))
        terms = _terms_of(name)(_stacked(samples), is_map)
        values = np.array([sample.spectra[name] for sample in samples])
        # A logarithm's level is no matter of chance, so it is hardly drawn towards zero.
        ridge = 1e-3 * RIDGE if _terms_of(name) is _power_terms else RIDGE
        solved = [_solved(terms[box != i], values[box != i], ridge) for i in range(len(boxes))]
        fits[name] = np.array(solved, np.float32)
    return fits


def _solved(terms: Array, values: Array, ridge: float) -> Array:
    normal = terms.T @ terms + ridge * np.eye(terms.shape[1])
    return np.tensordot(np.linalg.solve(normal, terms.T), values, 1)


def _stacked(samples: Sequence[Sample]) -> Setup:
    return Setup(*(np.array([getattr(s.setup, f.name) for s in samples]) for f in fields(Setup)))


class _Variables:
    """A setup's properties, each scaled to about ± 1."""

    def __init__(self, setup: Setup):
        family = np.asarray(setup.family)
        odds = np.log(setup.x_hi / (1 - setup.x_hi)) / 3
        self.x = np.where(family == "H", 3.5 * np.sqrt(setup.x_hi) - 1.5, odds)
        self.z, self.limit = (setup.redshift - 6.5) / 0.8, np.log(setup.limit_e42 / 5)
        self.depth = 2 * np.log(setup.depth_mpc / 35)
        self.h, self.s = 1.0 * (family == "H"), 1.0 * (family != "H")
        self.bright = 0.5 * (family == "Sh") - 0.5 * (family == "Sl")
        # Legendre's polynomials, whose means over the range of the largest sphere are zero.
        is_drawn, reach = setup.reach is not None, 0.0 if setup.reach is None else setup.reach
        self.reach, self.bend = self.s * reach, self.s * (1.5 * reach**2 - 0.5) * is_drawn

    def of_x(self, degree: int) -> list[Array]:
        """The powers of x for H and for S, and the first three for the difference within S."""
        powers = [self.x**n for n in range(degree + 1)]
        return [*_times([self.h, self.s], powers), *_times([self.bright], powers[:3])]


def _terms_of(name: str) -> Callable[[Setup, bool], Array]:
    if name == "gain":
        return _gain_terms
    return _power_terms if "log" in name.split("_") else _correlation_terms


def _power_terms(setup: Setup, is_map: bool) -> Array:
    v = _Variables(setup)
    terms = [*v.of_x(4), v.h * v.x**5, *_times([v.z], [v.h, v.s, v.x])]
    terms += _times([v.reach], [1, v.x, v.x**2, v.bright]) + _times([v.bend], [1, v.x])
    return _columns(terms + (_times([v.depth], [v.h, v.s, v.x, v.depth]) if is_map else []))


def _correlation_terms(setup: Setup, is_map: bool) -> Array:
    v, dense = _Variables(setup), _denseness(setup)
    n, minor = 2 * dense**2 - 1, [v.z, v.limit]
    minor += [v.depth, setup.has_filter - 0.5] if is_map else []
    terms = _times(v.of_x(3), [1, n, n**2]) + _times(minor, [v.h / 3, v.s / 3, v.x / 3, n / 3])
    terms += [*_times([v.reach], [1, v.x, n]), v.bend, v.h * v.x**4]
    return np.asarray(dense[..., None] * _columns(terms))


def _gain_terms(setup: Setup, is_map: bool) -> Array:
    """The posterior's r less that of the counts. Few cubes measure it, so it has few terms there."""
    if is_map:
        return _correlation_terms(setup, is_map)
    v, dense = _Variables(setup), _denseness(setup)
    n = 2 * dense**2 - 1
    terms = [v.h, v.s, v.h * v.x, v.s * v.x, v.s * v.x**2, n, n * v.x]
    return np.asarray(dense[..., None] * _columns(terms))


def _radio_terms(setup: Setup) -> Array:
    v = _Variables(setup)
    return _columns([*_times([v.h, v.s], [1, v.x, v.x**2]), v.bright, v.depth])


def _denseness(setup: Setup) -> Array:
    """From 0 to 1. For the counts, interlopers do just what so many fewer LAEs would."""
    density = setup.laes_per_mpc3 * (1 - setup.interlopers)
    return np.asarray(np.sqrt(density / (density + SPARSE_PER_MPC3)))


def _density_terms(setup: Setup) -> Array:
    v = _Variables(setup)
    terms = [*v.of_x(3), *_times([v.limit], v.of_x(2)), *_times([v.reach], [1, v.x]), v.limit**3]
    terms += [
        *_times([v.z], [1, v.z, v.x, v.limit, v.z * v.limit]),
        *_times([v.limit**2], [1, v.x, v.z]),
    ]
    faults = [setup.has_filter, 25 * setup.noise**2, np.log(setup.at_limit), setup.depth_range_mag]
    return _columns([*terms, np.log(setup.completeness), *_times(faults, [1, v.limit, v.z])])


def _times(first: list[Any], second: list[Any]) -> list[Any]:
    return [a * b for a in first for b in second]


def _columns(terms: list[Any]) -> Array:
    columns = np.empty((max(map(np.size, terms)), len(terms)))
    for index, term in enumerate(terms):
        columns[:, index] = term
    return columns
