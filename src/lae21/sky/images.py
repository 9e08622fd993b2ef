"""Images and cubes on any celestial grid, and how they reach a tangent-plane grid."""

import itertools
from dataclasses import dataclass

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.wcs import WCS
from astropy.wcs.utils import proj_plane_pixel_scales, wcs_to_celestial_frame
from scipy import ndimage

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.sky.grid import SkyGrid, Slab, to_image

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))
MOST_SAMPLES_PER_SIDE = 12


@dataclass(frozen=True)
class Beam:
    """A Gaussian. The major axis lies at `angle_deg` from north through east."""

    major_deg: float
    minor_deg: float
    angle_deg: float = 0.0

    @property
    def area_sr(self) -> float:
        widths = np.radians([self.major_deg, self.minor_deg]) / FWHM_PER_SIGMA
        return float(2 * np.pi * widths.prod())

    def response(self, east_per_deg: Array, north_per_deg: Array) -> Array:
        """The factor on modes of these wavenumbers, in radians per degree."""
        sin, cos = np.sin(np.radians(self.angle_deg)), np.cos(np.radians(self.angle_deg))
        along = (east_per_deg * sin + north_per_deg * cos) * self.major_deg
        across = (east_per_deg * cos - north_per_deg * sin) * self.minor_deg
        return np.exp(-(along**2 + across**2) / FWHM_PER_SIGMA**2 / 2)


@dataclass(frozen=True)
class SkyImage:
    name: str
    planes: Array  # [channel, latitude, longitude]; NaN where there are no data
    wcs: WCS  # of the two celestial axes
    unit: str = ""
    beam: Beam | None = None
    edges_mhz: Array | None = None  # [channel + 1], rising or falling

    @classmethod
    def on(
        cls, name: str, grid: SkyGrid, slab: Slab, values_mk: Array, beam: Beam | None = None
    ) -> "SkyImage":
        planes = to_image(values_mk.reshape(*grid.shape, -1))
        return cls(name, planes, grid.wcs, "mK", beam, slab.edges_mhz)

    @property
    def pixel_deg(self) -> Array:
        return proj_plane_pixel_scales(self.wcs)

    def pixels_at(self, ra_deg: Array, dec_deg: Array) -> Array:
        """[(row, column), ...] of ICRS positions; whole numbers are centres."""
        return np.array(self.wcs.world_to_pixel(SkyCoord(ra_deg, dec_deg, unit="deg"))[::-1])

    def beam_on(self, grid: SkyGrid) -> Beam:
        """The beam with its angle from the grid's north, which is not that of a Galactic image."""
        if self.beam is None:
            return Beam(0.0, 0.0)
        centre = SkyCoord(grid.ra_deg, grid.dec_deg, unit="deg")
        native = centre.transform_to(wcs_to_celestial_frame(self.wcs))
        tip = native.directional_offset_by(self.beam.angle_deg * u.deg, 1 * u.arcsec).icrs
        east, north = grid.to_pixels(tip.ra.deg, tip.dec.deg) - grid.middle
        return Beam(self.beam.major_deg, self.beam.minor_deg, np.degrees(np.arctan2(east, north)))


def resample(image: SkyImage, grid: SkyGrid, slab: Slab) -> Array:
    """The image in mK, averaged over each pixel and layer: [east, north, layer], NaN off it."""
    weights, scales = _channel_weights(image, slab), _mk_per_unit(image, slab)
    result = np.full((*grid.shape, len(weights)), np.nan)
    where = image.pixels_at(*grid.to_sky(grid.points()))
    size = np.array(image.planes.shape[1:])
    inside = ((where > -0.5) & (where < size[:, None, None] - 0.5)).all(axis=0)
    if not inside.any():
        return result
    samples = int(np.clip(round(grid.pixel_deg / image.pixel_deg.min()), 1, MOST_SAMPLES_PER_SIDE))
    # Only the part under the grid is read, since a radio cube may not fit in memory.
    low = np.maximum(where[:, inside].min(axis=1).astype(int) - samples - 4, 0)
    high = where[:, inside].max(axis=1).astype(int) + samples + 5
    east, north = (np.nan_to_num(step[:, inside]) for step in np.gradient(where, axis=(1, 2)))
    centres = where[:, inside] - low[:, None]
    offsets = (np.arange(samples) + 0.5) / samples - 0.5
    points = np.stack(
        [centres + a * east + b * north for a, b in itertools.product(*[offsets] * 2)]
    )
    part = image.planes[:, low[0] : high[0], low[1] : high[1]]
    for layer, shares in enumerate(weights):
        plane = _mean_plane(part, shares, scales)
        result[inside, layer] = _interpolated(plane, np.moveaxis(points, 1, 0))
    return result


def _mean_plane(planes: Array, shares: Array, scales: Array) -> Array:
    """Flagged channels are left out of the mean."""
    total, weight = np.zeros((2, *planes.shape[1:]))
    for channel in np.flatnonzero(shares):
        known = np.isfinite(planes[channel])
        total += np.where(known, planes[channel], 0) * (shares[channel] * scales[channel])
        weight += known * shares[channel]
    return total / np.where(weight > 0, weight, np.nan)


def _interpolated(plane: Array, points: Array) -> Array:
    """The mean over the samples of `points` [2, sample, pixel]. Splines keep the small scales."""
    blank = np.isnan(plane)
    if blank.all():
        return np.full(points.shape[-1], np.nan)
    if blank.any():
        plane = plane[tuple(ndimage.distance_transform_edt(blank, return_indices=True)[1])]
    order = 5 if points.shape[1] == 1 else 3 if points.shape[1] == 4 else 1
    values = ndimage.map_coordinates(plane, points, order=order, mode="nearest")
    missing = ndimage.map_coordinates(blank, points, order=0, mode="nearest")
    return np.where(missing.mean(axis=0) > 0.5, np.nan, values.mean(axis=0))


def _channel_weights(image: SkyImage, slab: Slab) -> Array:
    """[layer, channel]: the band that each pair shares."""
    wanted = slab.edges_mhz
    band = f"{wanted[0]:.2f} to {wanted[-1]:.2f} MHz (z = {slab.redshift:.3f})"
    if slab.domain.layers and len(image.planes) == 1:
        raise InputError(f"{image.name} is one image, but the prediction is a cube of {band}")
    if image.edges_mhz is None:
        return np.ones((1, 1))
    low, high = np.sort([image.edges_mhz[:-1], image.edges_mhz[1:]], axis=0)
    shared = np.maximum(np.minimum(high, wanted[1:, None]) - np.maximum(low, wanted[:-1, None]), 0)
    # The width of a lone channel is often a placeholder.
    needed = min(np.ptp(wanted), np.ptp(image.edges_mhz) if len(low) == 1 else np.inf) / 2
    if shared.sum() < needed:
        raise InputError(
            f"{image.name} spans {low.min():.2f} to {high.max():.2f} MHz, which misses most of "
            f"the prediction's {band}"
        )
    return np.where(shared > 1e-6 * shared.max(), shared, 0)


def _mk_per_unit(image: SkyImage, slab: Slab) -> Array:
    """For each channel."""
    edges = image.edges_mhz
    centres_mhz = np.array([slab.centre_mhz]) if edges is None else (edges[1:] + edges[:-1]) / 2
    # Imaging programs write units in capitals, where MK would be megakelvin.
    text = image.unit.strip()
    spelling = {"k": "K", "kelvin": "K", "mk": "mK", "jy/beam": "Jy/beam"}.get(text.lower(), text)
    unit = u.Unit(spelling, parse_strict="silent")
    if unit.is_equivalent(u.K):
        return np.full(len(centres_mhz), unit.to(u.mK))
    if unit.is_equivalent(u.Jy / u.beam):
        if image.beam is None:
            raise InputError(
                f"{image.name} is in {text}, but has no BMAJ and BMIN to give its beam"
            )
        unit = unit * u.beam / (image.beam.area_sr * u.sr).to(u.sr)
    elif not unit.is_equivalent(u.Jy / u.sr):
        found = f"BUNIT is {text!r}" if text else "it has no BUNIT"
        raise InputError(f"{image.name}: {found}; set that to K, mK, Jy/beam or Jy/sr")
    rayleigh_jeans = u.brightness_temperature(centres_mhz * u.MHz)
    return np.asarray((np.ones(len(centres_mhz)) * unit).to_value(u.mK, rayleigh_jeans))
