"""Photon-conserving transfer of ionizing radiation through hydrogen, by discrete ordinates."""

import os

# The threads of a sweep meet after every plane. If they spin while they wait, as OpenMP's do by
# default, a sweep takes 20 times as long once other jobs share the cores. OpenMP reads this when
# numba first loads a parallel kernel.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
