"""The 21 cm auto-spectrum from a cross-spectrum and a model of r_k."""

from dataclasses import dataclass

import numpy as np

from lae21.arrays import Array
from lae21.forecast.detection import ratio

LIMIT_SIGMAS = 2


@dataclass(frozen=True)
class Recovered:
    """In the units of P_21. Where a bin is not `detected`, quote only its upper limit."""

    power: Array
    error: Array  # 1σ
    upper_limit: Array  # 2σ; NaN in a bin with no data or no correlation
    detected: Array


def recover_auto(
    cross: Array,
    template: Array,
    scatter: Array,
    modes: Array,
    r: Array,
    r_error: Array,
    detection_snr: float,
) -> Recovered:
    """P_21 = (P_X² − σ_c²) / (r² P_template).

    `scatter` is σ_c, the error of P_X for the given template. The template's own sample variance
    is shared by P_X and P_template, and enters once, through the independent `modes`.
    """
    per_cross2 = ratio(1, r**2 * template)
    scatter = np.where(np.isfinite(scatter), scatter, np.nan)
    signed = cross * np.sign(r)
    # P_X is Gaussian where its square is not, so errors are found for it and then squared.
    relative2 = ratio(0.25, modes) + ratio(r_error**2, r**2)
    sigma = np.sqrt(scatter**2 + cross**2 * relative2)
    return Recovered(
        power=(cross**2 - scatter**2) * per_cross2,
        error=2 * np.abs(cross) * sigma * per_cross2,
        upper_limit=(np.maximum(signed, 0) + LIMIT_SIGMAS * sigma) ** 2 * per_cross2,
        detected=signed > detection_snr * np.sqrt(scatter**2 + ratio(cross**2, modes)),
    )


def paper_error(
    target: Array, cross: Array, sigma_cross: Array, modes: Array, r: Array, r_error: Array
) -> Array:
    """The error of P_X² / (r² P_template) if its three factors were independent, as in the paper.

    That is too wide, and the estimator is biased. It serves only to compare with Figure 9.
    """
    relative2 = ratio(4 * sigma_cross**2, cross**2) + ratio(4 * r_error**2, r**2) + ratio(1, modes)
    return target * np.sqrt(relative2)
