"""The reports' tables, each a list of rows. Errors are across test boxes."""

from typing import Any

import numpy as np

from lae21.forecast.outlook import MapOutlook, VolumeOutlook
from lae21.learn.results import Matrix, Results
from lae21.learn.search import Ranking
from lae21.maps.reliability import power_error

Rows = list[dict[str, Any]]


def table1(scores: list[Results]) -> Rows:
    return [
        {"dataset": results.name, "f_alpha": results.f_alpha}
        | {
            f"{split}_{what}": n
            for split, size in results.sizes.items()
            for what, n in vars(size).items()
        }
        for results in scores
    ]


def table2(scores: list[Results]) -> Rows:
    rows = []
    for results in scores:
        row = {
            "dataset": results.name,
            "n_lae": results.n_lae.value,
            "mean_x_hi": results.mean_x_hi.value,
        }
        notes = []
        for method, result in results.methods.items():
            row |= {f"r_{method}": result.score.r.value, f"err_{method}": result.score.r.error}
            notes += [f"{method} collapsed"] * result.collapsed
            if result.score.constant_maps:
                notes.append(f"{method}: {result.score.constant_maps} constant maps left out")
        rows.append(row | {"pixel_mpc": results.domain.pixel_mpc, "notes": "; ".join(notes)})
    return rows


volume_scores = table2


def table3(x_hi_scores: list[Results]) -> Rows:
    rows = table2(x_hi_scores)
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


def table4(ranking: Ranking) -> Rows:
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


def by_instrument(outlook: MapOutlook | VolumeOutlook) -> dict[str, dict[str, Any]]:
    """The forecasts by instrument and then by method, the main instrument first."""
    first: Any = outlook.main["lae"]
    return {first.instrument: outlook.main, **outlook.others}


def detections(forecasts: list[MapOutlook]) -> Rows:
    return [
        {"dataset": outlook.name, "instrument": instrument}
        | {f"snr_{method}": found.snr for method, found in methods.items()}
        | {f"hours_{method}": found.hours_to_detect for method, found in methods.items()}
        | {"f_rm_needed": np.fmax.reduce([found.f_rm_needed for found in methods.values()])}
        for outlook in forecasts
        for instrument, methods in by_instrument(outlook).items()
    ]


def volume_detections(forecasts: list[VolumeOutlook]) -> Rows:
    return [
        {"dataset": outlook.name, "instrument": instrument, "cut": wedge}
        | {f"snr_{method}": found.cuts[wedge].snr for method, found in methods.items()}
        | {
            f"hours_{method}": found.cuts[wedge].hours_to_detect
            for method, found in methods.items()
        }
        for outlook in forecasts
        for instrument, methods in by_instrument(outlook).items()
        for wedge in methods["lae"].cuts
    ]


def model_ranking(matrix: Matrix) -> Rows:
    rows = []
    for truth, method in dict.fromkeys((match.truth, match.method) for match in matrix.matches):
        rivals = [m for m in matrix.matches if (m.truth, m.method) == (truth, method)]
        row = {"truth": truth, "method": method, "maps_observed": matrix.observed_maps}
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


def mean_x_hi(shared_scores: list[Results]) -> Rows:
    return [
        {"dataset": results.name}
        | {name: column[row] for name, column in vars(results.census).items()}
        for results in shared_scores
        if results.census
        for row in range(len(results.census.sizes))
    ]
