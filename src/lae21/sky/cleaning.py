"""One field's image, filtered over its whole band and weighted by its measured variance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from lae21.arrays import Array
from lae21.blas import one_blas_thread
from lae21.errors import InputError
from lae21.forecast.filtering import Weights, covariance, weigh
from lae21.settings.forecast import Forecast
from lae21.sky.alignment import Field, Progress
from lae21.sky.models import Model
from lae21.sky.modes import Ring, SkyModes
from lae21.sky.transfer import NO_LOSS, Transfer
from lae21.sky.windows import Windows, candidates, untapered, windowed

# No mode is weighted as if it held less than this share of the model's signal.
LEAST_SHARE = 0.7
# A ring with less than this share of the signal's own power was filtered out, or never measured.
EMPTY_SHARE = 0.02
# A plane with less than this share, noise included, has lost signal.
FAINT_SHARE = 0.25
# The taper is chosen on at most this many rings, among those that could hold this share of the match.
TRIAL_RINGS, TRIAL_SHARE = 5, 0.9
# A cube is taken to be periodic if no taper comes within this factor of its (S/N)² without one.
PERIODIC_GAIN = 1.3
# A ring's weights come from at most this many of its modes.
MOST_MODES = 2000


@dataclass(frozen=True)
class Cuts:
    """Modes to leave out. A wedge that is forced is k∥ < horizons × the horizon's slope × k⊥ + buffer."""

    k_min_per_mpc: float = 0.0
    k_max_per_mpc: float = np.inf
    wedge_horizons: float | None = None  # None weighs the wedge's modes by their variance
    wedge_buffer_per_mpc: float = Forecast().wedge_buffer_per_mpc

    def __post_init__(self) -> None:
        given = (self.k_min_per_mpc, self.wedge_horizons or 0, self.wedge_buffer_per_mpc)
        if not (np.isfinite(given).all() and min(given) >= 0 and given[0] < self.k_max_per_mpc):
            raise InputError(
                "--k-min, --wedge and --wedge-buffer must be finite and not negative, and --k-max "
                "must exceed --k-min"
            )


@dataclass(frozen=True)
class CleanRing:
    """A ring of the image with its filter."""

    ring: Ring
    weights: Weights
    cut_per_mpc: float  # the k∥ below which modes are left out
    signal_share: float  # the ring's variance over that of the model's signal alone


@dataclass(frozen=True)
class CleanField:
    """A field whose modes have passed the filter."""

    field: Field
    modes: SkyModes
    windows: Windows
    rings: list[CleanRing]
    weighted: Array  # [mode, channel], the modes times the inverse of their covariance
    transfer: Transfer  # of any cleaning that came before

    @property
    def has_lost_signal(self) -> bool:
        """Whether the image itself shows that it was cleaned before."""
        shares = [each.signal_share for each in self.rings]
        is_faint = len(self.field.cube.band) == 1 and np.median(shares) < FAINT_SHARE
        return self.field.cube.is_cleaned or bool(is_faint)

    def planes(self, passed: Callable[[CleanRing], Array], heights_mpc: Array) -> Array:
        """Return the windowed image [east, north, height], each wave scaled to the power `passed`."""
        band = self.field.cube.band
        waves = band.waves_at(heights_mpc)
        modes = np.zeros((len(self.weighted), len(heights_mpc)), np.complex64)
        for each in self.rings:
            power = np.minimum(passed(each), each.weights.power_mk2_mpc3)
            part = each.ring.modes
            modes[part] = self.weighted[part] @ covariance(band.waves, power, waves).astype(
                np.float32
            )
        return self.modes.inverse(modes)


@one_blas_thread()
def clean(
    field: Field,
    models: Sequence[Model],
    cuts: Cuts,
    transfer: Transfer = NO_LOSS,
    progress: Progress = lambda *_: None,
) -> CleanField:
    """Choose the image's window, and fit and apply each ring's filter.

    The weights depend on the image's power and on the models, never on the maps themselves.
    """
    modes = SkyModes(field, cuts.k_min_per_mpc, cuts.k_max_per_mpc)
    fitter = _Fitter(field, modes, models, cuts, transfer)
    windows = fitter.best_windows(progress)
    data, rings = fitter.transformed(windows), []
    for index, ring in enumerate(modes.rings):
        each = fitter.fit(ring, data, windows)
        is_used = each.signal_share > EMPTY_SHARE and each.weights.precision.any()
        part = data[ring.modes]
        inverse = each.weights.inverse * is_used
        part.real, part.imag = part.real.astype(float) @ inverse, part.imag.astype(float) @ inverse
        if is_used:
            rings.append(each)
        progress("Filtering rings", index + 1, len(modes.rings))
    if not rings:
        raise InputError(
            f"{field.name}: no mode is left to measure; the image is blank or far fainter than "
            "the signal (check BUNIT), or its beam, its pixels or the cuts remove every scale"
        )
    return CleanField(field, modes, windows, rings, data, transfer)


@dataclass(frozen=True)
class _Fitter:
    field: Field
    modes: SkyModes
    models: Sequence[Model]
    cuts: Cuts
    transfer: Transfer

    def transformed(self, windows: Windows) -> Array:
        """The image's modes [mode, channel], with the beam divided out."""
        data = self.modes.forward(windowed(self.field.cube.values_mk, windows.image))
        data /= self.modes.beam[:, None].astype(np.float32)
        return data

    def fit(self, ring: Ring, data: Array, windows: Windows) -> CleanRing:
        """The filter of one ring."""
        band, cuts, slab = self.field.cube.band, self.cuts, self.field.slab
        part = data[ring.modes]
        part = part[:: -(-len(part) // MOST_MODES)]
        k, cut = band.k_per_mpc, 0.0
        if len(band) > 1:
            cut = self.transfer.lost_below(ring.k_per_mpc)
            if cuts.wedge_horizons is not None:
                wedge = cuts.wedge_horizons * slab.horizon_slope * ring.k_per_mpc
                cut = max(cut, wedge + cuts.wedge_buffer_per_mpc)
        else:
            k = np.zeros(1)
        signal = np.min([model.along(model.power, ring, k) for model in self.models], axis=0)
        signal = np.maximum(signal, 1e-6 * signal.max() + 1e-30)
        variance = np.mean(np.abs(part) ** 2, dtype=float) * band.width_mpc
        weights = weigh(band, part, LEAST_SHARE * signal, cut, windows.independent)
        return CleanRing(ring, weights, cut, float(variance / signal.mean()))

    def best_windows(self, progress: Progress) -> Windows:
        """The windows under which the models expect the highest significance."""
        choices, rings = candidates(self.field, self._rough_signal_mk2()), self.modes.rings
        worth = np.cumsum([self._information(ring, None) for ring in rings])
        if not worth.any():
            return choices[0]
        last = int(np.searchsorted(worth, TRIAL_SHARE * worth[-1]))
        trial = rings[: last + 1 : last // TRIAL_RINGS + 1]

        def score(windows: Windows) -> float:
            data = self.transformed(windows)
            fitted = ((r, self.fit(r, data, windows).weights.precision) for r in trial)
            return sum(self._information(*each) for each in fitted) / windows.variance

        scores: list[float] = []
        for windows in choices:
            scores.append(score(windows))
            progress("Trying tapers", len(scores), len(choices))
            if len(scores) > 2 and scores[-1] < scores[-2] < scores[-3]:
                break
        cube = self.field.cube
        if len(cube.band) > 1 and cube.sky.all():
            periodic = untapered(self.field)
            if score(periodic) > PERIODIC_GAIN * max(scores):
                return periodic
        return choices[int(np.argmax(scores))]

    def _rough_signal_mk2(self) -> float:
        """The signal's variance between diagonal neighbours, in a spectrum that varies fastest."""
        band, modes, pixel_mpc = self.field.cube.band, self.modes, self.field.pixel_mpc
        k = band.k_per_mpc[-1:] * (len(band) > 1)
        steps = 2 * (1 - scipy.special.j0(2**0.5 * pixel_mpc * modes.k_per_mpc)) * modes.beam**2
        total = sum(
            steps[ring.modes].sum() * max(m.along(m.power, ring, k)[0] for m in self.models)
            for ring in modes.rings
        )
        return float(2 * total / (np.prod(modes.shape) * pixel_mpc**2 * band.width_mpc))

    def _information(self, ring: Ring, precision: Array | None) -> float:
        """A ring's (S/N)², up to a factor. Without a precision, it is that of a perfect image."""
        band = self.field.cube.band
        k = band.k_per_mpc if len(band) > 1 else np.zeros(1)
        total = 0.0
        for model in self.models:
            shared = model.along(model.trusted_r**2 * model.power, ring, k)
            if not model.domain.layers:
                shared = shared * np.sinc(k * model.domain.depth_mpc / (2 * np.pi)) ** 2
            if precision is None:
                total += np.sum(shared / np.maximum(model.along(model.power, ring, k), 1e-30))
            else:
                total += shared @ precision
        return float(total) * (ring.modes.stop - ring.modes.start)
