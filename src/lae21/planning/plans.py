"""`lae21.plan`: the forecasts of one design or of a grid of them."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from lae21.blas import one_blas_thread
from lae21.cosmos.cosmology import Cosmology
from lae21.errors import InputError
from lae21.forecast.instrument import Coverage, uv_coverage
from lae21.forecast.layouts import described_instrument
from lae21.forecast.observation import Observation
from lae21.forecast.response import MOUNTS
from lae21.planning.curves import View
from lae21.planning.grid import grid_of
from lae21.planning.outcomes import Detection, Outcome, detections, gains
from lae21.planning.signals import Signal
from lae21.planning.table import SignalTable, shipped_table
from lae21.planning.tabulated import Tabulated
from lae21.settings.design import SURVEY_OPTIONS, Design, flag
from lae21.settings.entries import AntennaArray
from lae21.settings.forecast import INSTRUMENTS, WEDGES

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure

# The options that matter for only one treatment of the foregrounds.
_ONLY_WITH = {
    "sidelobes": "filter",
    "calibration_error": "filter",
    "flagged": "filter",
    "f_rm": "none",
}


class Source(Protocol):
    """Where signals come from."""

    def check(self, design: Design) -> None:
        """Refuse a design that it has no signal for."""

    def signal(self, design: Design) -> Signal:
        """Return the signal of a design."""


@dataclass(frozen=True)
class Plan:
    """The forecasts of every combination of some options' values. The last option changes fastest."""

    varied: dict[str, list[Any]]
    outcomes: list[Outcome]

    @property
    def methods(self) -> dict[str, Detection]:
        """The forecasts of a plan that has one design, by method."""
        if self.varied:
            raise InputError("this plan has several designs; use its outcomes, or its table()")
        return self.outcomes[0].methods

    def table(self) -> "Table":
        """Return a row for each design."""
        from lae21.report.plan_files import plan_table

        return plan_table(self)

    def plot(self) -> "Figure":
        """Draw the S/N over the options that vary, or else over the hours."""
        from lae21.report.plan_figure import plan_figure

        return plan_figure(self)

    def __str__(self) -> str:
        from lae21.report.plan_text import plan_text

        return plan_text(self)


@one_blas_thread()
def plan(
    *, results: Path | str | None = None, table: SignalTable | None = None, **options: Any
) -> Plan:
    """Forecast the designs that the options span, which are the fields of `settings.design.Design`.

    Each is a value, a sequence of values, or text as on the command line. The signal comes from the
    shipped table, from another `table`, or from the folder of a run's `results`.
    """
    grid, held = grid_of(options), {}
    source: Source
    if results is None:
        source = Tabulated(table or shipped_table())
    else:
        from lae21.planning.runs import OwnRun

        source = run = OwnRun(Path(results))
        held = run.coverages
    designs = [_spelled(design) for design in grid.designs]
    _check_heeded(designs)
    for design in {each.of_survey: each for each in designs}.values():
        source.check(design)
    planner = _Planner(source, held)
    # Designs that differ only in their hours are forecast together.
    groups: dict[Design, list[Design]] = {}
    for design in designs:
        groups.setdefault(replace(design, hours=Design.hours), []).append(design)
    # In this order, those that share an observation follow each other.
    order = sorted(groups, key=lambda d: repr((d.redshift, d.depth, _radio_options(d), d.x_hi)))
    outcomes = {each.design: each for key in order for each in planner.outcomes(groups[key])}
    return Plan(grid.varied, [outcomes[design] for design in designs])


class _Planner:
    """Forecasts designs one by one, and keeps what the next may share."""

    def __init__(self, source: Source, held: dict[str, Coverage]):
        self._held = held
        self._signal = lru_cache(maxsize=None)(source.signal)
        self._coverage = lru_cache(maxsize=8)(self._coverage_of)
        self._observation = lru_cache(maxsize=64)(self._observation_of)
        self._view = lru_cache(maxsize=64)(View)

    def outcomes(self, designs: list[Design]) -> list[Outcome]:
        design, hours = designs[0], tuple(each.hours for each in designs)
        signal, radio = self._signal(design.of_survey), _radio_options(design)
        # The beam is narrowest in the nearest slice, so pointings that cover it cover them all.
        nearest = self._observation(radio, signal.slices[0].redshift, signal.cosmology)
        radio = replace(radio, fields=nearest.settings.fields)
        # A field of width W measures no k⊥ below π / W but its own mean.
        lowest = math.pi / math.sqrt(nearest.area_mpc2 / nearest.settings.fields)
        if lowest > signal.edges_per_mpc[0]:
            edges = tuple(max(edge, lowest) for edge in signal.edges_per_mpc)
            signal = replace(signal, edges_per_mpc=edges)
        views = self._views(radio, signal)
        usual = {name: getattr(Design, name) for name in _ONLY_WITH}
        clean = self._views(replace(radio, foregrounds="none", **usual), signal)
        found = detections(signal, views, hours, design.significance)
        shared = views[len(views) // 2].observation, signal, (*nearest.notes, *signal.notes)
        rows = zip(designs, found, gains(signal, views, clean, hours), strict=True)
        return [Outcome(*row, *shared) for row in rows]

    def _views(self, radio: Design, signal: Signal) -> list[View]:
        bins = signal.edges_per_mpc, tuple(signal.k_per_mpc.tolist()), signal.k_max_per_mpc
        return [
            self._view(self._observation(radio, s.redshift, signal.cosmology), *bins, s.depth_mpc)
            for s in signal.slices
        ]

    def _observation_of(self, radio: Design, redshift: float, cosmology: Cosmology) -> Observation:
        site = radio.diameter, radio.latitude, radio.longitude, None, radio.mount, radio.sensitivity
        array = AntennaArray(radio.instrument, *site)  # type: ignore[arg-type]
        coverage = self._coverage(array, radio.track_hours, radio.declination)
        seen = Observation(coverage, radio.forecast, redshift, cosmology)
        if radio.fields:
            return seen
        return seen.changed(fields=math.ceil(radio.area / seen.pointing_deg2))

    def _coverage_of(
        self, array: AntennaArray, hours: float, declination: float | None
    ) -> Coverage:
        name = array.antennas
        if name in self._held and name not in INSTRUMENTS:
            if (array, hours, declination) != (AntennaArray(name), Design.track_hours, None):
                raise InputError(
                    f"--instrument: the run has fixed the antennas and track of {name}"
                )
            return self._held[name]
        if name not in INSTRUMENTS and not Path(name).is_file():
            known = ", ".join(dict.fromkeys([*INSTRUMENTS, *self._held]))
            raise InputError(f"--instrument: {name!r} is neither a file nor one of {known}")
        try:
            return uv_coverage(described_instrument(Path(name).name, array), hours, declination)
        except InputError as error:
            raise InputError(_with_flags(str(error))) from error


def _radio_options(design: Design) -> Design:
    """A design with nothing but what decides its observation, less the hours."""
    usual = {name: getattr(Design, name) for name in (*SURVEY_OPTIONS, "hours", "significance")}
    return replace(design, **usual)


def _spelled(design: Design) -> Design:
    """A design with its names in lower case, once they are known to be right."""
    instrument, wedge = design.instrument.lower(), design.foregrounds.lower()
    mount = design.mount and design.mount.lower()
    for name, value, known in (("foregrounds", wedge, WEDGES), ("mount", mount, MOUNTS)):
        if value and value not in known:
            raise InputError(f"{flag(name)}: choose from {', '.join(known)}, not {value!r}")
    instrument = instrument if instrument in INSTRUMENTS else design.instrument
    return replace(design, instrument=instrument, foregrounds=wedge, mount=mount)


def _check_heeded(designs: list[Design]) -> None:
    """An option that no design would heed is a mistake."""
    for name, wedge in _ONLY_WITH.items():
        is_set = any(getattr(each, name) != getattr(Design, name) for each in designs)
        if is_set and all(each.foregrounds != wedge for each in designs):
            raise InputError(f"{flag(name)}: this counts only with --foregrounds {wedge}")
    if all(each.redshift_error is not None and each.spectroscopic_share == 0 for each in designs):
        raise InputError("--redshift-error: this needs a --spectroscopic-share above 0")


def _with_flags(message: str) -> str:
    """A message about an array, with the command's options in place of the workflow's settings."""
    for name in ("diameter_m", "latitude_deg", "longitude_deg", "declination_deg"):
        for setting in (f"forecast.antenna_{name}", f"antenna_{name}", f"forecast.{name}", name):
            message = message.replace(setting, flag(name.split("_")[0]))
    return message
