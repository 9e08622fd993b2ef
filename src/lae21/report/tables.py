"""The reports' tables, each a list of rows. Errors are across test boxes."""

import csv
import io
from typing import TYPE_CHECKING, Any

import numpy as np

from lae21.evaluate.forecast_errors import Errors
from lae21.evaluate.forecasts import NO_WEDGE, Forecasts, MapForecasts, VolumeForecasts
from lae21.evaluate.reliability import power_error
from lae21.evaluate.results import Matrix, Results

# These would load numba into every job that draws a figure.
if TYPE_CHECKING:
    from lae21.evaluate.x_hi import Calibration
    from lae21.learn.search import Ranking

Rows = list[dict[str, Any]]
# Tables set every method but these against the baselines.
LINEAR = ("lae", "wiener")
CASE_OF_WEDGE = {
    "filter": "with foregrounds",
    "horizon": "ideal cut at horizon + buffer",
    "beam": "ideal cut at primary beam",
    "none": "perfect removal",
}


def datasets(scores: list[Results]) -> Rows:
    """The boxes, states and maps of each split."""
    return [
        {"dataset": results.name, "f_alpha": results.f_alpha}
        | {
            f"{split}_{what}": n
            for split, size in results.sizes.items()
            for what, n in vars(size).items()
        }
        for results in scores
    ]


def r(scores: list[Results]) -> Rows:
    """Each method's correlation with the truth."""
    rows = []
    for results in scores:
        row: dict[str, Any] = {
            "dataset": results.name,
            "n_lae": results.n_lae.value,
            "mean_x_hi": results.mean_x_hi.value,
        }
        notes = []
        for method, result in results.methods.items():
            row |= {f"r_{method}": result.score.r.value, f"err_{method}": result.score.r.error}
            if result.collapsed:
                notes.append(f"{method} collapsed")
            if result.score.constant_maps:
                notes.append(f"{method}: {result.score.constant_maps} constant maps")
        for method, (gain, error) in r_minus_smoothed(results).items():
            if method not in LINEAR:
                row |= {f"gain_{method}": gain, f"gain_err_{method}": error}
        rows.append(row | {"pixel_mpc": results.domain.pixel_mpc, "notes": "; ".join(notes)})
    return rows


def r_minus_smoothed(results: Results) -> dict[str, tuple[float, float]]:
    """Each other method's r less that of `smoothed`, with its paired error."""
    others = [m for m in results.methods if m != "smoothed" and "smoothed" in results.methods]
    return {method: results.r_minus(method, "smoothed") for method in others}


def neutral_fractions(x_hi_scores: list[Results]) -> Rows:
    """The same for x_HI, with the bubbles' radii and the posterior's Brier score."""
    rows = r(x_hi_scores)
    for row, results in zip(rows, x_hi_scores, strict=True):
        radii = results.methods["bubbles"].constants
        row |= {
            "radius_for_r_k_mpc": radii["radius_mpc"],
            "radius_for_power_mpc": radii["power_radius_mpc"],
        }
        if results.posterior:
            row |= {
                "brier": results.posterior.brier,
                "brier_of_constant": results.posterior.brier_of_constant,
            }
    return rows


def search(ranking: "Ranking") -> Rows:
    """The ranges of the search, and its finalists."""
    rows: Rows = [
        {"set": f"{label}, {end}"} | {name: span[side] for name, span in ranges.items()}
        for label, ranges in (("prior", ranking.prior), ("second round", ranking.refined))
        for side, end in enumerate(("low", "high"))
    ]
    return rows + [
        {"set": f"finalist {place + 1}" if place else "winner", **found.values}
        | {"r": found.r, "r_err": found.r_error, "power_mismatch": found.power_mismatch}
        for place, found in enumerate(ranking.sets)
    ]


def detections(forecasts: list[MapForecasts]) -> Rows:
    """The S/N of maps and the hours to a detection, with foregrounds and without."""
    rows = []
    for dataset in forecasts:
        for instrument, methods in dataset.instruments.items():
            needed = np.fmax.reduce([found.f_rm_needed for found in methods.values()])
            rows += [
                row | {"f_rm_needed": needed if wedge == NO_WEDGE else None}
                for wedge, row in _cases(dataset, instrument).items()
            ]
    return rows


def volume_detections(forecasts: list[VolumeForecasts]) -> Rows:
    """The S/N of cubes and the hours to a detection, for each way to deal with foregrounds."""
    return [
        dict.fromkeys(("dataset", "instrument", "case")) | {"cut": wedge} | row
        for dataset in forecasts
        for instrument in dataset.instruments
        for wedge, row in _cases(dataset, instrument).items()
    ]


def _cases(dataset: Forecasts, instrument: str) -> dict[str, dict[str, Any]]:
    """One instrument's row for each way to deal with foregrounds, by the name of its wedge."""
    methods = dataset.instruments[instrument]
    return {
        wedge: {"dataset": dataset.name, "instrument": instrument, "case": CASE_OF_WEDGE[wedge]}
        | _detection(
            {method: found.cuts[wedge] for method, found in methods.items()},
            dataset.errors[instrument][wedge],
        )
        for wedge in methods["lae"].cuts
    }


def _detection(found: dict[str, Any], errors: dict[str, Errors]) -> dict[str, float]:
    """The columns of each method's S/N, time and time over the baselines', each with its error."""
    snr, hours, ratios = {}, {}, {}
    for method, each in found.items():
        own = errors[method]
        snr[f"snr_{method}"], snr[f"snr_err_{method}"] = each.snr, own.snr
        hours[f"hours_{method}"] = each.hours_to_detect
        hours[f"hours_err_{method}"] = own.hours_to_detect
        for name, ratio in () if method in LINEAR else own.hours_over.items():
            ratios[f"{method}_over_{name}"] = ratio
            ratios[f"{method}_over_{name}_err"] = own.hours_over_error[name]
    return snr | hours | ratios


def fits(matrix: Matrix) -> Rows:
    """For each true model, every model's networks from best to worst."""
    rows = []
    for truth, method in dict.fromkeys((match.truth, match.method) for match in matrix.matches):
        rivals = [m for m in matrix.matches if (m.truth, m.method) == (truth, method)]
        main, *_ = matrix.observed_maps.values()
        row = {"truth": truth, "method": method, "maps_observed": main}
        ranked = sorted(rivals, key=lambda m: -np.nan_to_num(m.r.value))
        row["by_r"] = " > ".join(f"{m.network} ({m.r.value:.2f})" for m in ranked)
        for name in rivals[0].significance:
            ranked = sorted(rivals, key=lambda m: -m.significance[name])
            row[f"sigma_{name}"] = " > ".join(
                f"{m.network} ({m.significance[name]:.1f})" for m in ranked
            )
        rows.append(row)
    return rows


def coverage(scores: list[Results]) -> Rows:
    """How often the posterior's intervals hold the truth."""
    rows = []
    for results in scores:
        if not results.posterior:
            continue
        checks, row = results.posterior.reliability, {"dataset": results.name}
        for label, covered in (("pixel", checks.covered), ("smoothed", checks.covered_smoothed)):
            for level in (68, 95):
                at = int(np.argmin(np.abs(100 * checks.levels - level)))
                row |= {
                    f"{label}_{level}": 100 * covered.value[at],
                    f"{label}_{level}_err": 100 * covered.error[at],
                }
        gap, error = power_error(checks, results.k_per_mpc, results.domain)
        rows.append(row | {"worst_power_gap_percent": 100 * gap, "its_err": 100 * error})
    return rows


def mean_x_hi(inferences: list["Calibration"]) -> Rows:
    """The width and coverage of the intervals for the mean neutral fraction."""
    return [{"dataset": each.name} | vars(subset) for each in inferences for subset in each.subsets]


def as_csv(rows: Rows) -> str:
    """A table as text, with numbers to three figures."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({column: None for row in rows for column in row}))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # A spreadsheet would run a name such as "=array.txt" as a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
    if value is None or value != value:
        return ""
    return str(value) if isinstance(value, int) else f"{float(f'{float(value):.3g}'):g}"
