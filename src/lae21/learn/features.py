"""What the posterior's U-Net is shown: a survey's channels, and smooth maps that follow from them.

A network for one model is shown the Wiener map. One of the wide prior has no single filter, since
its LAEs' density spans three decades. It is shown their contrast on two scales, and is told its
survey's conditions and a few sums over the whole field. It may also be shown a radio cube.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from lae21.arrays import Array
from lae21.learn import filters, wiener
from lae21.learn.estimator import Fit
from lae21.maps.dataset import Domain, Survey

CONTRAST_CELLS = (1.5, 4.0)
# A contrast is drawn towards zero as if this many LAEs were added where it is measured.
PRIOR_LAES = 0.5
# The usual size of a filtered cube's values, and the gain below which they are faded out.
RADIO_MK, FADING_GAIN = 4.0, 0.3


def channels(fit: Fit) -> tuple[str, ...]:
    """Each pixel's count and luminosity, and perhaps its UV light and equivalent widths."""
    optional = (name for name in ("uv", "widths") if fit.constants.get(f"use_{name}"))
    return ("counts", "luminosity_e42", *optional)


def inputs(fit: Fit, survey: Survey, domain: Domain) -> tuple[list[Array], Array]:
    """The channels, each in the shape of the counts, and each map's conditions, if it is told any.

    Sums are compressed by a logarithm. Any radio cube and its gain come last.
    """
    (counts, *sums), shape = channels(fit), survey.counts.shape
    units: dict[str, Any] = {"luminosity_e42": np.float32(domain.limit_erg_s / 1e42)}
    told = np.zeros((shape[0], 0), np.float32)
    if fit.is_wide:
        told = survey.conditions if survey.conditions is not None else domain.conditions[None]
        told = np.broadcast_to(told, (shape[0], told.shape[1]))
        units["luminosity_e42"] = Domain.limit_e42_of(told.T[(..., *[None] * (len(shape) - 1))])
    planes = [survey.channel(counts)]
    planes += [np.log1p(survey.channel(name) / units.get(name, 1)) for name in sums]
    if fit.reads_radio:
        assert survey.radio_gain is not None and survey.radio_response is not None
        gain = survey.radio_gain[..., None]
        planes.append(survey.radio_mk * (gain / (gain**2 + FADING_GAIN**2) / RADIO_MK))
        planes.append(np.broadcast_to(gain, shape))
        told = np.hstack([told, 2 * np.sqrt(survey.radio_response) - 1])
    return planes, told.astype(np.float32)


def scalings(fit: Fit, shape: tuple[int, ...], domain: Domain) -> dict[str, Any]:
    """Passed to compiled code as arguments, so that all datasets share one compilation."""
    if fit.is_wide:
        return {}
    linear = Fit({name: fit.weights[f"wiener.{name}"] for name in ("k", "cross", "auto")}, {})
    return {
        "response": wiener.response(linear, shape, domain) / np.float32(fit.constants["spread"]),
        "mean_count": np.float32(fit.constants["mean_count"]),
    }


def features(
    given: jax.Array, coverage: jax.Array, told: jax.Array, scaled: dict[str, Any], has_radio: bool
) -> tuple[jax.Array, jax.Array | None]:
    """The inputs with each pixel's unobserved share and the smooth maps, and then the conditions."""
    counts = given[..., 0]
    if "response" in scaled:
        contrast = counts - scaled["mean_count"] * coverage
        smooth = [2 * filters.filtered(contrast, scaled["response"], jnp)]
        return jnp.concatenate([2 * given, jnp.stack([1 - coverage, *smooth], -1)], axis=-1), None
    space, smooth = tuple(range(1, counts.ndim)), []

    def mean(values: jax.Array, weights: jax.Array) -> jax.Array:
        return (values * weights).sum(space) / (weights.sum(space) + 1)

    density = (counts.sum(space) + 1) / (coverage.sum(space) + 1)
    usual = jnp.expand_dims(density, space) * coverage
    for cells in CONTRAST_CELLS:
        response = _kernel_response(counts.shape[1:], cells)
        both = filters.filtered(jnp.concatenate([counts, usual]), response, jnp)
        found, expected = jnp.split(jnp.maximum(both, 0) + PRIOR_LAES, 2)
        smooth.append(jnp.log(found / expected))
    # The density, brightness and clustering tell x_HI, on which the map's whole shape depends.
    has_laes = counts.sum(space) > 0
    sums = [(jnp.log(density) / 2 + counts.ndim - 1) * has_laes, has_laes]
    sums.append(given[..., 1].sum(space) / (counts.sum(space) + 5) * 2)
    sums.append(mean(jnp.minimum(counts, 1), counts))
    sums += [3 * jnp.sqrt(mean(each**2, coverage)) for each in smooth]
    if has_radio:
        cube, gain = given[..., -2], given[..., -1]
        smooth.append(jnp.log1p(cube**2))
        sums.append(jnp.log(mean(cube**2, gain**2) + 0.01) / 2)
    shown = jnp.concatenate([given, jnp.stack([1 - coverage, *smooth], -1)], axis=-1)
    return shown, jnp.hstack([told, jnp.stack(sums, -1)])


def _kernel_response(shape: tuple[int, ...], cells: float) -> Array:
    return filters.response_of(filters.exponential_kernel(shape, (1 / cells,) * len(shape)))
