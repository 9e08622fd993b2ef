"""Predicted maps against observed images, whose noise and foregrounds are found from the images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from lae21.arrays import Array
from lae21.blas import one_blas_thread
from lae21.errors import InputError
from lae21.forecast.detection import ratio
from lae21.forecast.measure import Fit, Measurement
from lae21.forecast.recovery import Recovered, Uncertainty
from lae21.learn import ranged, shipped
from lae21.learn.estimator import Network
from lae21.settings.forecast import Forecast
from lae21.settings.wide import SHIPPED_NAME
from lae21.sky.alignment import Progress, align
from lae21.sky.beams import HOW_TO_STATE_A_BEAM, Beam
from lae21.sky.cleaning import Cuts, clean
from lae21.sky.images import SkyImage
from lae21.sky.injection import Injection, measure_transfer
from lae21.sky.matching import Matcher, Score, Sums
from lae21.sky.models import Model
from lae21.sky.nulls import NullTest
from lae21.sky.pointings import Pointing, check_maps, pointings
from lae21.sky.radio_map import radio_scores, suits
from lae21.sky.sky_map import SkyMap
from lae21.sky.squared import squared_scores
from lae21.sky.stacking import Profile, stack
from lae21.sky.transfer import NO_LOSS, UNKNOWN_LOSS, Transfer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A bin gives a 21 cm power only if the error of its r_k is below this share of it.
MOST_R_ERROR = 0.5
# Nor does it if a taper changed its power by more than this factor, since r_k is then another bin's.
MOST_LEAKAGE = 1.5


@dataclass(frozen=True)
class CrossSpectrum:
    """A cross-power with its errors for an unrelated sky. Bins that are not measured hold NaN."""

    cross: Array  # [bin]
    covariance: Array  # [bin, bin]
    nulls: Array  # [null, bin], with the template turned by 180° and shifted

    @property
    def error(self) -> Array:
        """The root of each bin's variance."""
        return np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True)
class Match:
    """One network's maps against the images."""

    name: str
    null: NullTest  # its significance ranks the maps
    fit: Fit  # the best multiple of the map, with its whole error
    statistical_error: float  # of that amplitude, from the nulls alone
    amplitude_expected: float  # if the network's model is right; NaN for cubes of version 0.1.0
    measurement: Measurement
    spectrum: CrossSpectrum
    recovered: Recovered
    model_power: Array  # P_21 of the network's validation maps
    squared: NullTest | None  # of the squared cube, for a map against a wide band
    radio_map: NullTest | None = None  # likewise, of the map that a joint network makes of the cube

    @property
    def of_slab(self) -> dict[str, NullTest]:
        """The matches with what a wide cube still says of a narrow band's slab, by their names."""
        tests = {"squared cube": self.squared, "cube's own map": self.radio_map}
        return {name: test for name, test in tests.items() if test}


@dataclass(frozen=True)
class FieldSummary:
    """What was used of one image."""

    image: str
    area_deg2: float
    beam: Beam  # that was divided out
    band_share: float  # of the maps' band, in channels that hold data
    channels: int  # that were filtered, or 1 for a plane or a mean over the slab
    band_mhz: float  # that they span
    has_unknown_loss: bool  # from a cleaning that came before


@dataclass(frozen=True)
class Correlation:
    """Maps against images, with powers in mK² Mpc² (mK² Mpc³ for cubes) and the beam divided out.

    Where the loss of signal is unknown, every amplitude, power and limit is NaN or None.
    """

    fields: list[FieldSummary]
    k_perp_per_mpc: Array
    k_parallel_per_mpc: Array | None  # None for maps
    matches: list[Match]  # from the most significant to the least
    laes: CrossSpectrum | None  # T_b × δ_LAE, in mK Mpc² or mK Mpc³, if the maps hold their LAEs
    profile: Profile | None
    stokes: str  # other than I in a null test

    @property
    def image(self) -> str:
        """The names of the images."""
        return ", ".join(dict.fromkeys(field.image for field in self.fields))

    @property
    def area_deg2(self) -> float:
        """The sky that the maps and the images share."""
        return sum(field.area_deg2 for field in self.fields)

    @property
    def beam(self) -> Beam:
        """The widest of the beams that were divided out."""
        return max((field.beam for field in self.fields), key=lambda beam: beam.area_sr)

    @property
    def band_share(self) -> float:
        """The mean share of the maps' band that holds data."""
        return sum(field.band_share * field.area_deg2 for field in self.fields) / self.area_deg2

    @property
    def k_per_mpc(self) -> Array:
        """The length of each bin's wavevector."""
        along = 0 if self.k_parallel_per_mpc is None else self.k_parallel_per_mpc
        return np.hypot(self.k_perp_per_mpc, along)

    @property
    def per_log_k(self) -> Array:
        """The factor that turns each bin's power into Δ²: k²/2π for maps, and k³/2π² for cubes."""
        axes = 2 if self.k_parallel_per_mpc is None else 3
        return self.k_per_mpc**axes / (2 * np.pi ** (axes - 1))

    @property
    def has_unknown_loss(self) -> bool:
        """Whether an image was cleaned before, with a loss of signal that is not known."""
        return any(field.has_unknown_loss for field in self.fields)

    def plot(self) -> "Figure":
        """The best map's spectra, each match beside chance, and the LAEs' own spectrum and profile."""
        from lae21.report.correlation_figure import correlation_figure

        return correlation_figure(self)


@dataclass(frozen=True)
class _Measured:
    """The sums of one pointing."""

    summary: FieldSummary
    scored: dict[str, tuple[Score, Sums]]
    squared: dict[str, Score]
    radio_map: dict[str, Score]
    laes: Sums | None
    profile: Profile | None


@one_blas_thread()
def cross_correlate(
    maps: Mapping[str, SkyMap],
    image: SkyImage | Sequence[SkyImage],
    cuts: Cuts | None = None,
    *,
    uncertainty: Uncertainty | None = None,
    transfer: Transfer | Injection | None = None,
    joint: Network | Literal["shipped"] | None = "shipped",
    progress: Progress = lambda *_: None,
) -> Correlation:
    """Clean one image or several, and measure and rank named maps against them.

    Maps of the same sky are rivals, and one network's maps of different fields count together.
    `transfer` gives the loss of a cleaning that came before. For a narrow band's maps, the `joint`
    network also makes a map of the cube alone, if it suits their pixels and redshift.
    """
    if isinstance(joint, Network) and not joint.fit.reads_radio:
        raise InputError(f"the {joint.method} network of {joint.dataset} reads no radio cube")
    images = [image] if isinstance(image, SkyImage) else list(image)
    uncertainty = uncertainty or Uncertainty()
    check_maps(maps)
    if all((sky.dataset, sky.method) == (SHIPPED_NAME, "posterior") for sky in maps.values()):
        maps = {name: _with_lowest_modes(sky) for name, sky in maps.items()}
    paired = pointings(maps, images)
    for each in images:
        if not each.beams:
            raise InputError(f"{each.name} states no beam; give {HOW_TO_STATE_A_BEAM}")
    if isinstance(transfer, Injection) and len(images) > 1:
        raise InputError("--injected and --recovered measure the loss of one image, not of several")
    steps = cuts or Cuts(), uncertainty, transfer, joint, progress
    parts = [_measure(each, *steps) for each in paired]
    is_known = not any(part.summary.has_unknown_loss for part in parts)
    rivals = paired[0].maps
    matches = [_match(name, sky, parts, uncertainty, is_known) for name, sky in rivals.items()]
    first = next(iter(rivals.values()))
    bins = Model(first.skill, first.slab.domain)
    sums = Sums.total([sums for part in parts for _, sums in part.scored.values()])
    k_perp = ratio(
        *(each.reshape(bins.power.shape).sum(1) for each in (sums.moment, sums.response))
    )
    counted = [part.laes for part in parts if part.laes]
    profiles = [part.profile for part in parts if part.profile]
    has_laes = is_known and len(counted) == len(parts)
    return Correlation(
        fields=[part.summary for part in parts],
        k_perp_per_mpc=np.repeat(k_perp, len(bins.k_parallel)),
        k_parallel_per_mpc=np.tile(bins.k_parallel, len(k_perp)) if bins.domain.layers else None,
        matches=sorted(matches, key=lambda each: -each.null.significance),
        laes=_spectrum(Sums.total(counted)) if has_laes else None,
        profile=Profile.total(profiles) if has_laes else None,
        stokes=images[0].stokes,
    )


def _with_lowest_modes(sky: SkyMap) -> SkyMap:
    skill, domain = ranged.with_lowest_modes(sky.skill, sky.slab.domain)
    return replace(sky, skill=skill, slab=replace(sky.slab, domain=domain))


def _measure(
    pointing: Pointing,
    cuts: Cuts,
    uncertainty: Uncertainty,
    transfer: Transfer | Injection | None,
    joint: Network | str | None,
    progress: Progress,
) -> _Measured:
    field = align(pointing.maps, pointing.image, progress)
    models = {name: _model(sky, uncertainty) for name, sky in pointing.maps.items()}
    if isinstance(transfer, Injection):
        transfer = measure_transfer(transfer, pointing.maps, field, progress)
    image = clean(field, list(models.values()), cuts, transfer or NO_LOSS, progress)
    scored = {}
    for name, model in models.items():
        scored[name] = Matcher(image, field.templates[name], model).scored()
        progress("Matching maps", len(scored), len(models))
    first, band, slab = next(iter(models.values())), field.cube.band, field.slab
    laes = field.overdensity
    # Leakage and noise in Q, U or V may well be fainter than the signal.
    is_lossy = image.has_lost_signal and (len(band) > 1 or pointing.image.stokes == "I")
    is_slab_in_cube = len(band) > 1 and not slab.domain.layers
    network = shipped.network("joint") if isinstance(joint, str) else joint
    has_radio_map = is_slab_in_cube and network and suits(network, slab.domain)
    return _Measured(
        summary=FieldSummary(
            image=field.name,
            area_deg2=field.area_deg2,
            beam=field.cube.beam,
            band_share=field.cube.band_share,
            channels=len(band),
            band_mhz=band.length_mpc / slab.domain.depth_mpc * float(np.ptp(slab.edges_mhz)),
            has_unknown_loss=transfer is UNKNOWN_LOSS or (transfer is None and is_lossy),
        ),
        scored=scored,
        squared=squared_scores(image, models) if is_slab_in_cube else {},
        radio_map=radio_scores(image, models, network) if network and has_radio_map else {},
        laes=None if laes is None else Matcher(image, laes, first).sums(),
        profile=None if laes is None else stack(image, laes, first),
    )


def _model(sky: SkyMap, uncertainty: Uncertainty) -> Model:
    domain = sky.slab.domain
    return Model(sky.skill, domain, uncertainty.dilution(domain.interlopers))


def _spectrum(sums: Sums) -> CrossSpectrum:
    scale = sums.scale
    return CrossSpectrum(
        sums.match * scale, sums.covariance * np.outer(scale, scale), sums.nulls * scale
    )


def _match(
    name: str, sky: SkyMap, parts: list[_Measured], uncertainty: Uncertainty, is_known: bool
) -> Match:
    """One rival's results from all pointings."""
    score = Score.total([part.scored[name][0] for part in parts])
    sums = Sums.total([part.scored[name][1] for part in parts])
    squares = [part.squared[name] for part in parts if part.squared]
    radio_maps = [part.radio_map[name] for part in parts if part.radio_map]
    if not is_known:
        score, sums = replace(score, response=np.nan), replace(sums, per_power=0 * sums.per_power)
    model, null, spectrum = _model(sky, uncertainty), score.null_test, _spectrum(sums)
    relative = uncertainty.relative_error(model.domain.interlopers)
    response = score.response if score.response > 0 else np.nan
    amplitude, statistical, expected, expected_error = (
        each / response for each in (score.match, score.error, score.expected, score.expected_error)
    )
    # A taper fills the bins outside the wedge with the stronger correlation of those below them.
    expected = np.nan if model.is_tapered else expected
    systematic = np.hypot(relative * np.fmax(abs(amplitude), expected), expected_error)

    r, r_error = model.r.ravel(), model.r_error.ravel()
    # A taper moves the model's power between bins as it does the template's.
    own_share = ratio(sums.per_tapered, sums.per_power)
    model_power = model.power.ravel() * own_share
    modes = ratio(sums.response**2, sums.per_modes, 0)
    shared = ratio(r**2 * model_power * sums.power, 2 * modes, 0)
    variance = np.nan_to_num(spectrum.error**2, nan=np.inf)
    found = Measurement(
        cross=spectrum.cross,
        error=np.sqrt(variance + np.nan_to_num(shared)),
        scatter=np.sqrt(np.fmax(variance - shared, variance * (1 - r**2))),
        null_error=np.sqrt(variance),
        template=sums.power,
        modes=modes,
        r=r,
        significance=np.array(null.significance),
    )
    has_model = r_error < MOST_R_ERROR * np.abs(r)
    has_model &= (own_share > 1 / MOST_LEAKAGE) & (own_share < MOST_LEAKAGE)
    if model.domain.layers:
        # Short cubes cannot show r_k at k∥ = 0.
        has_model &= np.tile(model.k_parallel > 0, len(model.power))
    # The power goes as 1 / r², so it is an r_k that is too low that must be covered.
    whole_error = np.hypot(r_error, r * relative / (1 - min(relative, MOST_R_ERROR)))
    return Match(
        name=name,
        null=null,
        fit=Fit(name, null.significance, amplitude, float(np.hypot(statistical, systematic))),
        statistical_error=statistical,
        amplitude_expected=expected,
        measurement=found,
        spectrum=spectrum,
        recovered=replace(found, r=r * has_model).recovered(whole_error, Forecast().detection_snr),
        model_power=model_power,
        squared=Score.total(squares).null_test if squares else None,
        radio_map=Score.total(radio_maps).null_test if radio_maps else None,
    )
