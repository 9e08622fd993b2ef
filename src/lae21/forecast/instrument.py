"""An interferometer, and the uv cells that its baselines cross as the Earth turns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from lae21.arrays import Array
from lae21.errors import InputError

SIDEREAL_DAY_HOURS = 23.9345
STEP_HOURS = 1 / 60
# A dish that cannot track sees a field while it crosses the beam: about 30 minutes for HERA.
TRANSIT_HOURS = 0.5
_SAMPLES_PER_PASS = 2_000_000


@dataclass(frozen=True)
class Instrument:
    name: str
    antennas_m: Array  # [antenna, (east, north, up)]
    diameter_m: float
    latitude_deg: float
    tracks: bool = True


@dataclass(frozen=True)
class Coverage:
    """The mean number of baselines in each uv cell during a track.

    Cells are one antenna wide, and so nearly independent. In metres, they serve any frequency.
    """

    name: str
    diameter_m: float
    cells: Array  # [cell, (east, north)], in antenna diameters; mirror images are left out
    baselines: Array  # [cell]

    @cached_property
    def reach(self) -> int:
        """A cell number beyond every baseline."""
        return int(np.abs(self.cells).max()) + 1

    @cached_property
    def plane(self) -> "scipy.sparse.csr_array":
        """The whole uv plane, with its origin at [reach, reach]."""
        east, north = np.concatenate([self.cells, -self.cells]).T + self.reach
        shape = (2 * self.reach + 1,) * 2
        return scipy.sparse.csr_array((np.tile(self.baselines, 2), (east, north)), shape, float)

    def at(self, east: Array, north: Array) -> Array:
        """The baselines in the cells that hold these points, given in antenna diameters."""
        rows, columns = (
            np.clip(np.rint(x), -self.reach, self.reach).astype(int).ravel() + self.reach
            for x in (east, north)
        )
        return np.asarray(self.plane[rows, columns]).reshape(east.shape)

    def averaged(self, east: Array, north: Array, widths: tuple[float, float]) -> Array:
        """The mean over rectangles of `widths` about each point of the grid [east, north]."""
        cells = np.arange(-self.reach, self.reach + 1)

        def overlap(centres: Array, width: float) -> Array:
            offsets = np.abs(centres[:, None] - cells)
            return np.clip((width + 1) / 2 - offsets, 0, min(width, 1)) / width

        return overlap(east, widths[0]) @ self.plane @ overlap(north, widths[1]).T


@dataclass(frozen=True)
class Coverages:
    """The coverage of every instrument of a run, by name."""

    main: str
    instruments: dict[str, Coverage]


def uv_coverage(
    instrument: Instrument, track_hours: float, declination_deg: float | None = None
) -> Coverage:
    """Grid a track centred on transit. An instrument that cannot track looks at its zenith."""
    if not instrument.tracks:
        track_hours, declination_deg = min(track_hours, TRANSIT_HOURS), None
    latitude = np.radians(instrument.latitude_deg)
    declination = latitude if declination_deg is None else np.radians(declination_deg)
    steps = max(1, round(track_hours / STEP_HOURS))
    hour_angles = ((np.arange(steps) + 0.5) / steps - 0.5) * track_hours
    axes = _sky_axes(2 * np.pi * hour_angles / SIDEREAL_DAY_HOURS, declination, latitude)
    if axes[:, 2, 2].min() <= 0:
        raise InputError(
            f"forecast.declination_deg: {np.degrees(declination):g}° is below the horizon of "
            f"{instrument.name} during a track of {track_hours:g} h"
        )

    first, second = np.triu_indices(len(instrument.antennas_m), 1)
    vectors = (instrument.antennas_m[first] - instrument.antennas_m[second]) / instrument.diameter_m
    reach = int(np.linalg.norm(vectors, axis=1).max()) + 1
    counts = scipy.sparse.csr_array((2 * reach + 1,) * 2)
    passes = min(steps, 1 + steps * len(vectors) // _SAMPLES_PER_PASS)
    for some in np.array_split(axes, passes):
        u, v = (np.rint(some[:, i] @ vectors.T).astype(np.int32).ravel() for i in (0, 1))
        flip = np.where(v < 0, np.int32(-1), np.int32(1))
        where = (u * flip + reach, v * flip + reach)
        counts += scipy.sparse.csr_array((np.ones(u.size), where), counts.shape)
    filled = counts.tocoo()
    cells = (np.stack(filled.coords, axis=1) - reach).astype(np.int32)
    baselines = (filled.data / steps).astype(np.float32)
    return Coverage(instrument.name, instrument.diameter_m, cells, baselines)


def _sky_axes(hour_angles: Array, declination: float, latitude: float) -> Array:
    """The unit vectors u, v and w in east, north and up: [time, (u, v, w), 3]."""
    pole = np.array([0, np.cos(latitude), np.sin(latitude)])
    meridian = np.array([0, -np.sin(latitude), np.cos(latitude)])
    east = np.array([1, 0, 0])
    sin, cos = np.sin(hour_angles)[:, None], np.cos(hour_angles)[:, None]
    outward = cos * meridian - sin * east
    u = sin * meridian + cos * east
    v = np.cos(declination) * pole - np.sin(declination) * outward
    w = np.sin(declination) * pole + np.cos(declination) * outward
    return np.stack([u, v, w], axis=1)
