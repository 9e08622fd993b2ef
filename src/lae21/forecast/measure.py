"""Noise-weighted estimators for an observed map or cube, or a stack of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.forecast.detection import mode_weights, ratio
from lae21.forecast.mocks import Contamination
from lae21.forecast.recovery import Recovered, recover_auto
from lae21.maps.cylinders import Cylinders
from lae21.maps.spectra import Bins, Shells


@dataclass(frozen=True)
class Measurement:
    """Arrays are [..., bin]. A bin with no measured mode has NaN power and infinite errors."""

    cross: Array
    error: Array  # σ_X, about the mean over all skies
    scatter: Array  # σ_c, about the value that this template should give
    null_error: Array  # if the template had nothing to do with the sky
    template: Array  # its power, with the same weights
    modes: Array  # the effective number of independent modes
    r: Array  # the model that was assumed
    significance: Array  # [...], in σ, of all bins weighted as the model expects

    def recovered(self, r_error: Array, detection_snr: float) -> Recovered:
        """The 21 cm auto-spectrum, for an error on the model's r_k."""
        return recover_auto(
            self.cross, self.template, self.scatter, self.modes, self.r, r_error, detection_snr
        )


@dataclass(frozen=True)
class Fit:
    """The best multiple of one template. Its χ² is `significance`² below that of no template."""

    name: str
    significance: float
    amplitude: float
    amplitude_error: float


def measure_cross(
    observed: Array,
    template: Array,
    bins: Shells | Cylinders,
    contamination: Contamination,
    *,
    target: Array,
    r: Array,
) -> Measurement:
    """The cross-power with each mode weighted as the forecasts assume.

    `target` and `r` are models of P_21 and r_k in each bin. They set the weights and the errors,
    and do not bias the cross-power.
    """
    _check_shapes(bins, contamination, observed, template)
    shared = np.nan_to_num(r**2 * target)
    weights = mode_weights(bins.spread(target), bins.spread(shared), contamination.power)
    total = bins.mean(weights)
    pattern = bins.transform(template)
    pattern_power = np.abs(pattern) ** 2
    cross = ratio(bins.cross(weights * bins.transform(observed), pattern), total)
    power = ratio(bins.mean(weights * pattern_power), total)

    def error(sky: Array) -> Array:
        """The scatter that a sky of this power causes, with the noise, against the template."""
        noise = np.where(weights > 0, bins.spread(sky) + contamination.power, 0)
        variance = bins.mean(weights**2 * noise * pattern_power)
        return np.sqrt(ratio(variance, bins.modes * total**2, np.inf))

    null_error = error(target)
    expected = np.sign(r) * np.sqrt(shared * power)
    gain = np.nan_to_num(ratio(expected, null_error**2))
    variance = np.nansum(gain * expected, axis=-1)
    return Measurement(
        cross=cross,
        error=error(target + shared),
        scatter=error(np.maximum(target - shared, 0)),
        null_error=null_error,
        template=power,
        modes=bins.modes / 2 * ratio(total**2, bins.mean(weights**2), 0),
        r=r,
        significance=ratio(np.nansum(gain * cross, axis=-1), np.sqrt(variance), 0),
    )


def rank_templates(
    observed: Array,
    templates: Mapping[str, Array],
    bins: Shells | Cylinders,
    contamination: Contamination,
    *,
    target: Array,
) -> list[Fit]:
    """The templates from best to worst fit, each with a free amplitude.

    All share the weights 1 / (P_21 + N), with the model `target` as P_21, so neither a template's
    scale nor its own model favours it. A stack counts as separate fields of one survey.
    """
    _check_shapes(bins, contamination, observed, *templates.values())
    weights = mode_weights(bins.spread(target), np.zeros(()), contamination.power)
    data = bins.transform(observed)

    def fit(name: str, template: Array) -> Fit:
        pattern = bins.transform(np.broadcast_to(template, observed.shape))
        match, norm = (
            float(np.nansum(bins.modes * bins.cross(weights * pattern, other)))
            for other in (data, pattern)
        )
        if norm <= 0:
            return Fit(name, 0.0, np.nan, np.inf)
        return Fit(name, match / norm**0.5, match / norm, norm**-0.5)

    fits = [fit(name, template) for name, template in templates.items()]
    return sorted(fits, key=lambda fit: -fit.significance)


def _check_shapes(bins: Bins, contamination: Contamination, *fields: Array) -> None:
    shapes = {contamination.shape, *(field.shape[-len(bins.shape) :] for field in fields)}
    if shapes != {bins.shape}:
        raise InputError(f"fields, bins and noise must share one grid, not {shapes | {bins.shape}}")
    if not np.isclose(np.prod(contamination.sides_mpc), bins.size):
        raise InputError("the bins and the noise were made for regions of different sizes")
    if not all(np.isfinite(field).all() for field in fields):
        raise InputError("an observation or template holds NaN or infinite values")
