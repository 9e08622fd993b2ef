"""Gather the scores and forecasts in one JSON file."""

import dataclasses
from pathlib import Path
from typing import Any

from lae21 import __version__
from lae21.formats import summaries
from lae21.formats.atomic import write_json
from lae21.formats.groups import load_groups
from lae21.formats.products import FORMAT_VERSION
from lae21.learn.results import Results


def summary(*, kind: str, out: Path, **groups: list[Path]) -> None:
    loaded = load_groups(groups, bool(kind))
    models = {results.name: _scores(results) for results in loaded["scores"]}
    for outlook in loaded["forecasts"]:
        for method, entry in models[outlook.name]["methods"].items():
            each = {
                name: _forecast(found[method])
                for name, found in summaries.by_instrument(outlook).items()
            }
            entry |= next(iter(each.values())) | {"instruments": each}
    first = loaded["forecasts"][0].main["lae"]
    if kind:
        edges = first.signal.perp_edges_per_mpc
        noise = {"k": (edges[1:] + edges[:-1]) / 2, "power": first.noise_mk2_mpc3}
    else:
        noise = {"k": first.signal.k_per_mpc, "power": first.noise_mk2_mpc2}
    used = ("instrument", "t_sys_k", "bandwidth_mhz", "area_deg2", "k_min_per_mpc", "redshift")
    content = {
        "format_version": FORMAT_VERSION,
        "lae21_version": __version__,
        "units": {
            "k": "1/Mpc",
            "power": "mK2 Mpc3" if kind else "mK2 Mpc2",
            "hours_to_detect": "h per field",
        },
        "models": models,
        "noise": noise,
        "forecast": dataclasses.asdict(first.settings) | {key: getattr(first, key) for key in used},
    }
    for key, group in (("x_hi_maps", "x_hi_scores"), ("all_models", "shared_scores")):
        if loaded.get(group):
            content[key] = {results.name: _scores(results) for results in loaded[group]}
    write_json(out, content)


def _scores(results: Results) -> dict[str, Any]:
    methods: dict[str, dict[str, Any]] = {
        method: {
            "r": result.score.r.value,
            "r_err": result.score.r.error,
            "r_scatter": result.score.r.scatter,
            "k": results.k_per_mpc,
            "r_k": result.score.r_k.value,
            "r_k_err": result.score.r_k.error,
            "power": result.score.power.value,
            "cross_power": result.score.cross_power.value,
            "power_mismatch": result.score.power_mismatch,
            "rms_error": result.score.rms_error.value,
            "constant_maps": result.score.constant_maps,
            "collapsed": result.collapsed,
        }
        for method, result in results.methods.items()
    }
    if results.posterior:
        (methods["posterior"]["coverage"],) = summaries.coverage([results])
        methods["posterior"]["draws_power_ratio"] = results.posterior.reliability.power_ratio.value
        methods["posterior"]["draws_power_ratio_err"] = (
            results.posterior.reliability.power_ratio.error
        )
    if results.census:
        methods["posterior"]["mean_x_hi"] = summaries.mean_x_hi([results])
    return {
        "n_lae": results.n_lae.value,
        "n_lae_err": results.n_lae.error,
        "mean_x_hi": results.mean_x_hi.value,
        "f_alpha": results.f_alpha,
        "pixel_mpc": results.domain.pixel_mpc,
        "test_boxes": results.sizes["test"].boxes,
        "test_maps": results.sizes["test"].maps,
        "k": results.k_per_mpc,
        "power": results.truth.power.value,
        "power_scatter": results.truth.power.scatter,
        "r_k_with_laes": results.truth.r_k_with_laes.value,
        "r_k_with_laes_err": results.truth.r_k_with_laes.error,
        "methods": methods,
    }


def _forecast(found: Any) -> dict[str, Any]:
    if hasattr(found, "cuts"):
        by_wedge = {wedge: cut.snr for wedge, cut in found.cuts.items()}
        return {
            "snr": found.snr,
            "hours_to_detect": found.chosen.hours_to_detect,
            "snr_by_wedge": by_wedge,
        }
    return {
        "snr": found.snr,
        "hours_to_detect": found.hours_to_detect,
        "f_rm_needed": found.f_rm_needed,
    }
