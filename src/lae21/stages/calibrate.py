"""Solve for the emergent line, and fit f_α to the observed count on training boxes."""

import logging
from pathlib import Path

import numpy as np

from lae21.cosmos.snapshot import Snapshot
from lae21.formats import products
from lae21.igm.states import Fiducial
from lae21.lya import selection
from lae21.lya.calibration import EmitterModel
from lae21.lya.line_profile import line_profile
from lae21.seeds import generator, seed_of
from lae21.settings.emitters import Line, Luminosities, Observed


def calibrate(
    *,
    snapshots: list[Path],
    fiducial: Path,
    boxes: list[str],
    axes: list[int],
    line: Line,
    relation: Luminosities,
    observed: Observed,
    seed: int,
    out: Path,
) -> None:
    line_kms = line_profile(
        line.v_out_kms, line.n_hi_cm2, photons=line.photons, seed=seed_of(seed, "line")
    ).quantiles_kms()
    limit_e42 = observed.limit_erg_s / selection.E42
    seen, volume_mpc3 = [], 0.0
    states = products.load_each(fiducial, Fiducial, "states")
    for name, path, state in zip(boxes, snapshots, states, strict=True):
        box = products.load(path, Snapshot, small_halos=None, neutral_fraction=None)
        rng = generator(seed, "galaxies", name)
        intrinsic = selection.intrinsic_e42(rng, box.listed.mass_msun, relation)
        for axis in axes:
            found = selection.observe(
                box,
                state.neutral_fraction,
                intrinsic,
                line_kms=line_kms,
                axis=axis,
                limit_e42=limit_e42,
            )
            seen.append(found.luminosity_e42)
            volume_mpc3 += box.box_mpc**3
    luminosity = np.sort(np.concatenate(seen))
    f_alpha = relation.f_alpha
    if f_alpha == "calibrated":
        f_alpha = selection.fit_f_alpha(luminosity, volume_mpc3, observed)
    limits = limit_e42 * np.logspace(-0.25, 1, 11)
    simulated = (len(luminosity) - np.searchsorted(luminosity, limits / f_alpha)) / volume_mpc3
    simulated[limits < f_alpha * limit_e42] = np.nan
    expected = selection.observed_per_mpc3(observed, limits * selection.E42)
    logging.info(
        "f_alpha = %.3f gives %.2f of the observed count", f_alpha, simulated[2] / expected[2]
    )
    settings = {"line": line, "observed": observed, "boxes": boxes, "seed": seed}
    products.save(
        out, EmitterModel(relation, f_alpha, line_kms, limits, simulated, expected), settings
    )
