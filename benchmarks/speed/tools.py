"""The side of tools21cm and toolslyman, with their default back ends. Each uses one thread."""

from functools import partial
from importlib.metadata import version

import numpy as np
import side
from side import BOX_MPC, CELLS, EDGES, REDSHIFT


def optical_depth(folder):
    from astropy import units
    from astropy.cosmology import Planck18
    from toolslyman.lyman_alpha_damping_wings import optical_depth_lyA_along_skewer

    neutral, density, toward_kms = np.load(folder / "sightlines.npy").astype(float)
    (tau, _), times = side.timed(
        lambda: optical_depth_lyA_along_skewer(
            REDSHIFT,
            neutral,
            density - 1,
            BOX_MPC / CELLS * units.Mpc,
            vpec=-toward_kms * units.km / units.s,
            X_H=0.755,
            cosmo=Planck18,
        ),
        0,
    )
    return times | {"name": f"toolslyman {version('toolslyman')}", "values": side.red_wing(tau)}


def spectra(count, ndim, folder):
    from tools21cm import cross_power_spectrum_1d, power_spectrum_1d

    bins, pairs = {"kbins": EDGES, "box_dims": BOX_MPC}, side.pairs_of_fields(count, ndim)
    found, times = side.timed(
        lambda: [
            (power_spectrum_1d(a, **bins)[0], cross_power_spectrum_1d(a, b, **bins)[0])
            for a, b in pairs
        ]
    )
    return times | {"name": f"tools21cm {version('tools21cm')}", "values": np.mean(found, axis=0)}


if __name__ == "__main__":
    side.serve(
        {
            "optical_depth": optical_depth,
            "maps": partial(spectra, 100, 2),
            "cube": partial(spectra, 1, 3),
        }
    )
