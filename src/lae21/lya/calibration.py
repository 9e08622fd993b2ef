"""The model of LAEs that every dataset shares."""

from dataclasses import dataclass

from lae21.arrays import Array
from lae21.settings.emitters import Luminosities


@dataclass(frozen=True)
class EmitterModel:
    relation: Luminosities
    f_alpha: float
    line_kms: Array  # offsets that each stand for an equal share of the emergent line
    # The fiducial model's luminosity function beside the observed one, where f_α was fitted.
    limits_e42: Array
    simulated_per_mpc3: Array
    observed_per_mpc3: Array
