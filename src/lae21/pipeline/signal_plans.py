"""The work of the rules that make the table of `lae21 forecast`."""

from dataclasses import replace

from lae21.pipeline import jobs, paths, resources
from lae21.pipeline.checks import check_shipped
from lae21.pipeline.experiment import Experiment
from lae21.pipeline.work import Work
from lae21.seeds import seed_of
from lae21.settings.run import Settings

KINDS = ("maps", "cubes", "joint")


def make_skies(run: Experiment, index: str) -> Work:
    """One large box in all its states."""
    check_shipped(run)
    settings, large = run.settings, _with_large_boxes(run.settings)
    table, surveys, transfer = settings.shipped.signals, settings.shipped.surveys, run.transfer("")
    job = jobs.MakeSkies(
        jobs.Simulate(seed_of(settings.seed, "signals", index), large.simulation, run.cosmology),
        replace(settings.galaxies, model=None),
        surveys.redshifts,
        table.x_hi,
        table.states,
        surveys.limits_erg_s[0],
        # The cells are the usual ones, so the usual directions serve.
        replace(transfer, fan_side=transfer.fan_side_for(settings.simulation.cells)),
        settings.excursion,
        settings.normalisation.uv_slope,
    )
    wanted = resources.on_boxes(large, "reionize", [""], 2)
    return Work(job, replace(wanted, memory_mb=1.5 * wanted.memory_mb))


def measure_signals(run: Experiment, kind: str, index: str) -> Work:
    """The spectra of surveys of that box, for the shipped network of that kind."""
    settings, shipped = run.settings, run.settings.shipped
    count = shipped.signals.surveys_per_state
    seed = seed_of(settings.seed, "signals", kind, index)
    job = jobs.MeasureSignals(kind, shipped.surveys, count, seed)
    if kind == "joint":
        job = replace(job, joint=settings.joint)
    cells = _with_large_boxes(settings).simulation.cells ** 3
    minutes = count * shipped.signals.states * cells / 1e6
    wanted = resources.Resources(resources.JAX_MB + 1000 * cells / 1e6, minutes)
    return Work(job, wanted, loads=("learn.posterior",))


def fit_signals(run: Experiment) -> Work:
    """The table, from the spectra of all boxes."""
    settings, shipped = run.settings, run.settings.shipped
    inputs = {
        kind: [paths.SIGNALS.format(kind=kind, index=i) for i in range(shipped.signals.boxes)]
        for kind in KINDS
    }
    return Work(jobs.FitSignals(shipped.surveys, shipped.signals.x_hi, settings.toy), inputs=inputs)


def _with_large_boxes(settings: Settings) -> Settings:
    usual, factor = settings.simulation, settings.shipped.signals.widening
    box_mpc, cells = factor * usual.box_mpc, factor * usual.cells
    large = replace(usual, box_mpc=box_mpc, cells=cells, phase_cells=None)
    return replace(settings, simulation=large)
