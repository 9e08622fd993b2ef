"""A template against a filtered image: the sums from which spectra and significances follow.

The template is continued over the band and split into bins of k∥. Each part is multiplied by the
weighted image. The same is done with the whole template injected in the image's place, under the
same window, flags, filter and weights. The ratio of the two is free of the filter's signal loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from lae21.arrays import Array
from lae21.forecast.continuation import Continuation, continue_cube, continue_slab
from lae21.forecast.detection import ratio
from lae21.sky.cleaning import MOST_MODES, CleanField, CleanRing
from lae21.sky.models import Model
from lae21.sky.nulls import NullTest, null_test
from lae21.sky.windows import windowed

# The null spectra have the template turned by 180°, and moved to places this far apart.
NULL_STEP_MPC = 60.0
# A bin is measured if at least this share of its response comes from its own k∥.
LEAST_PURITY = 0.2
# The correlation between the errors of two bins' r_k, which come from the same few boxes.
SHARED = 0.5
# Fewer independent modes than this fit their spectrum poorly, so their own scatter is the least error.
FEW_MODES = 4


@dataclass(frozen=True)
class Sums:
    """Weighted sums over modes, as [..., bin], that add up over separate fields."""

    match: Array  # image × template
    nulls: Array  # [null, bin], the same with the template turned
    response: Array  # injected template × template
    covariance: Array  # [bin, bin], of `match` for an unrelated sky
    per_power: Array  # the response over the template's power
    per_tapered: Array  # the same, with the power under the taper if the model's was
    per_modes: Array  # the square of the response over the number of independent modes
    moment: Array  # the response times k⊥

    @classmethod
    def total(cls, parts: Sequence["Sums"]) -> "Sums":
        """Return the sums of several fields."""
        return cls(*(np.sum([getattr(p, f.name) for p in parts], axis=0) for f in fields(cls)))

    @property
    def power(self) -> Array:
        """The template's power, which is NaN in a bin that is not measured."""
        return ratio(self.response, self.per_power)

    @property
    def scale(self) -> Array:
        """The factor that turns `match` into a cross-power."""
        return ratio(1, self.per_power)


@dataclass(frozen=True)
class Score:
    """All bins together, each weighted by the cross-power that the model expects in it."""

    match: float
    error: float  # the scatter of the nulls
    nulls: Array  # in units of that scatter
    response: float  # the match of an image that holds just the template
    expected: float  # the match of the model's signal
    expected_error: float  # from the errors of the model's r_k

    @classmethod
    def total(cls, parts: Sequence["Score"]) -> "Score":
        """Return the score of several fields, whose nulls are paired at random."""
        error = float(np.linalg.norm([part.error for part in parts]))
        count, rng = max(len(part.nulls) for part in parts), np.random.default_rng(0)
        nulls = np.sum(
            [p.error * np.resize(rng.permutation(p.nulls), count) for p in parts], axis=0
        )
        return cls(
            match=sum(part.match for part in parts),
            error=error,
            nulls=ratio(nulls, np.array(error), 0),
            response=sum(part.response for part in parts),
            expected=sum(part.expected for part in parts),
            expected_error=sum(part.expected_error for part in parts),
        )

    @property
    def null_test(self) -> NullTest:
        """The match in units of the nulls' scatter."""
        return NullTest(self.match / self.error if self.error else 0.0, self.nulls)


class Matcher:
    """One template [east, north, layer] against one field."""

    def __init__(self, image: CleanField, template: Array, model: Model) -> None:
        self._image, self._model = image, model
        windows, modes = image.windows, image.modes
        self._planes = windowed(template, windows.template)
        self._probe = modes.forward(self._planes)
        self._injected = modes.forward(windowed(template, windows.image * image.field.footprint))
        turns = windows.turns(round(NULL_STEP_MPC / image.field.pixel_mpc))
        self._shifts = np.array([c * modes.shifted(*shift) for shift, c in turns], np.complex64)
        self._shape = (modes.bins, len(model.k_parallel))
        rms = np.sqrt(np.mean(self._planes**2, axis=(0, 1), dtype=float))
        self._fading = np.maximum(1 - ratio(rms, np.median(rms), 1), 0)
        self._continued = [self._continue(each) for each in image.rings]

        rings, bins = self._shape
        self._match, self._per_power, self._per_modes, self._moment = np.zeros((4, rings, bins))
        self._nulls = np.zeros((len(turns), rings, bins))
        self._response, self._variance = np.zeros((2, rings, bins, bins))
        self._layers, self._count = np.zeros((rings, *(template.shape[2],) * 2)), np.zeros(rings)
        for each, continued in zip(image.rings, self._continued, strict=True):
            self._add(each, continued)
        # The template's power, measured as the model's spectra were.
        self._power = ratio(self._response.sum(axis=2), self._per_power, 0)
        if model.is_tapered:
            self._power = model.tapered_power(ratio(self._layers, self._count[:, None, None], 0))

    def sums(self, least_error: float = 0.0, gains: Array | None = None) -> Sums:
        """Return the binned sums. Errors widen until those of Σ gains × match reach `least_error`."""
        windows, response = self._image.windows, self._response.sum(axis=2)
        own = np.einsum("rbb->rb", self._response)
        measured = (
            (response > 0) & (own > LEAST_PURITY * response) & (self._per_power > 0)
        ).ravel()
        covariance = self._covariance()
        if gains is not None and (variance := gains.ravel() @ covariance @ gains.ravel()) > 0:
            covariance *= max((least_error * windows.variance) ** 2 / variance, 1)

        def weighted(values: Array) -> Array:
            return values.reshape(*values.shape[:-2], -1) * measured / windows.variance

        return Sums(
            match=weighted(self._match),
            nulls=weighted(self._nulls),
            response=weighted(response),
            covariance=covariance * np.outer(measured, measured) / windows.variance**2,
            per_power=weighted(self._per_power),
            per_tapered=weighted(ratio(response, self._power, 0)),
            per_modes=weighted(self._per_modes),
            moment=weighted(self._moment),
        )

    def scored(self) -> tuple[Score, Sums]:
        """Return the match of all bins against its nulls, and the sums of each."""
        image, model = self._image, self._model
        per_r = np.sqrt(ratio(model.power, self._power, 0))
        gains = model.trusted_r * per_r
        amplitudes = model.r * per_r if model.amplitude is None else model.amplitude
        test = null_test(self._filtered(gains), self._planes, image.windows.template[..., None])
        per_gain = np.einsum("rb,rbc->rc", gains, self._response) / image.windows.variance
        match = float(np.sum(gains * self._match)) / image.windows.variance
        errors = per_gain * model.r_error * per_r
        score = Score(
            match=match,
            error=match / test.significance if test.significance else 0.0,
            nulls=test.nulls,
            response=float(per_gain.sum()),
            expected=float(np.sum(per_gain * amplitudes)),
            expected_error=float(
                np.sqrt(SHARED * errors.sum() ** 2 + (1 - SHARED) * np.sum(errors**2))
            ),
        )
        return score, self.sums(score.error, gains)

    def _filtered(self, gains: Array) -> Array:
        """The image [east, north, layer] whose product with the template is Σ gains × match."""
        modes = np.zeros_like(self._probe)
        for each, continued in zip(self._image.rings, self._continued, strict=True):
            if gains[each.ring.bin].any():
                to_channels = np.tensordot(gains[each.ring.bin], continued.to_channels, 1)
                part = each.ring.modes
                modes[part] = self._image.weighted[part] @ to_channels.astype(np.float32)
        return self._image.modes.inverse(modes)

    def _continue(self, each: CleanRing) -> Continuation:
        field, model, ring = self._image.field, self._model, each.ring
        kept = partial(self._image.transfer.at, ring.k_per_mpc)
        if not model.domain.layers:
            shape = partial(model.along, np.abs(model.trusted_r) * model.power, ring)
            return continue_slab(model.domain.depth_mpc, shape, field.cube.band, kept)
        probe = self._probe[ring.modes]
        probe = probe[:: -(-len(probe) // MOST_MODES)]
        return continue_cube(
            field.layers, probe, self._fading, model.parallel_edges, field.cube.band, kept
        )

    def _add(self, each: CleanRing, continued: Continuation) -> None:
        """Add one ring's modes to the sums of its bin of k⊥."""
        image, model, part, row = self._image, self._model, each.ring.modes, each.ring.bin
        probe, weighted, to_channels = (
            self._probe[part],
            image.weighted[part],
            continued.to_channels,
        )
        injected, own = (
            (m.T @ probe.conj()).real.astype(float) for m in (self._injected[part], probe)
        )
        injected = (injected + injected.T) / 2
        filtered = each.weights.inverse @ to_channels
        if model.domain.layers:
            nyquist = np.pi / image.field.cube.band.width_mpc
            used = (model.k_parallel >= each.cut_per_mpc) & (model.k_parallel <= 1.001 * nyquist)
        else:
            used = np.ones(1, bool)

        def product(layers: Array) -> Array:
            return np.tensordot(filtered @ layers, to_channels, ((1, 2), (1, 2))) * used[:, None]

        def match(template: Array) -> Array:
            return np.tensordot(to_channels, (weighted.T @ template.conj()).real, 2) * used

        response = product(injected)
        total, count = response.sum(axis=1), len(probe)
        self._match[row] += match(probe)
        self._nulls[:, row] += [match(probe.conj() * shift[part, None]) for shift in self._shifts]
        self._response[row] += response
        variance = product(own) * used / 2
        if count * image.windows.independent < FEW_MODES:
            scatter = (weighted.T @ weighted.conj()).real / count
            found = np.sum(scatter @ to_channels @ own * to_channels, axis=(1, 2)) / 2
            widening = np.sqrt(np.maximum(ratio(found, np.diag(variance), 1), 1))
            variance *= np.outer(widening, widening)
        self._variance[row] += variance
        self._per_power[row] += ratio(
            total, np.tensordot(continued.to_power, injected / count, 2), 0
        )
        self._per_modes[row] += total**2 / (count * continued.planes)
        self._moment[row] += total * each.ring.k_per_mpc
        self._layers[row] += injected
        self._count[row] += count
        to_channels[~used] = 0

    def _covariance(self) -> Array:
        """The covariance of all bins, in which the windows couple neighbouring rings."""
        image = self._image
        coupling = image.windows.coupling(image.modes.masks([each.ring for each in image.rings]))
        sigmas = np.sqrt(np.maximum(np.einsum("rbb->rb", self._variance), 0))
        values, vectors = np.linalg.eigh(
            ratio(self._variance, sigmas[:, :, None] * sigmas[:, None, :], 0)
        )
        roots = (vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.swapaxes(1, 2)
        # The signal's variance follows the image's window, and that of the noise only its taper.
        rows = np.eye(len(sigmas))[..., None] * np.ones(self._shape)
        crowding = [
            image.windows.crowding(self._filtered(row)) if used else 0
            for row, used in zip(rows, self._count, strict=True)
        ]
        roots *= (sigmas * np.sqrt(crowding)[:, None])[..., None]
        return np.einsum("rs,rbx,scx->rbsc", coupling, roots, roots).reshape(sigmas.size, -1)
