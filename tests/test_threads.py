import os
import subprocess
import sys

SCRIPT = """
import hashlib, numpy as np, lae21
from lae21.igm.sources import halo_sum
from lae21.settings.simulation import Simulation
box = lae21.Realisation(3, Simulation(cells=32)).snapshot()
photons = halo_sum(box, lambda mass: mass)
photons *= 0.9 / photons.mean()
x_hi = lae21.excursion_set(photons, box.density, box_mpc=160, r_max_mpc=30)
fine = [np.kron(grid, np.ones((4, 4, 4), "f4")) for grid in (photons, box.density)]
x_hi_fine = lae21.excursion_set(*fine, box_mpc=160, r_max_mpc=2)
line = lae21.line_profile(150, 1e19, photons=200).offsets_kms
tau = lae21.optical_depth(x_hi, box.density, box.halos.position_mpc[:500], line, box_mpc=160,
                          redshift=6.6, axis=1, velocity_kms=box.velocity_kms[1])
for array in box.density, box.velocity_kms, box.halos.position_mpc, x_hi, x_hi_fine, line, tau:
    print(hashlib.sha256(array.tobytes()).hexdigest())
"""


def test_one_and_two_threads_give_the_same_bits():
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env=os.environ | {"NUMBA_NUM_THREADS": n}
        ).split()
        for n in "12"
    )
    assert len(one) == 7
    assert one == two
