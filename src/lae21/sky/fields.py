"""The separate fields of a catalogue, and the rows that belong to none."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.formats.catalogue import Catalogue
from lae21.maps.dataset import Domain
from lae21.sky.grid import angles, pixel_deg, unit_vectors

# LAEs that are farther apart than this, with none between them, are in separate fields.
LINK_DEG = 1.5
FEWEST_LAES = 8
# The projection stretches areas by 5% at this distance from its centre.
MAX_RADIUS_DEG = 10.0
MAX_CELLS = 2**23


def one_field(catalogue: Catalogue, rows: Array, domain: Domain, field: int | None) -> Array:
    """Those of `rows` that lie in the only field, or in the one numbered `field` by RA from 1."""
    vectors = unit_vectors(catalogue.ra_deg[rows], catalogue.dec_deg[rows])
    labels = _friends_of_friends(vectors) if len(rows) else rows
    sizes = np.bincount(labels)
    if sizes.max(initial=0) < FEWEST_LAES:
        raise InputError(
            f"{catalogue.path}: no {FEWEST_LAES} LAEs lie within {LINK_DEG:g}° of each other, so "
            "there is no field to map; are RA and Dec the right columns?"
        )
    if (stray := sizes[labels] < FEWEST_LAES).any():
        first = np.flatnonzero(stray)[catalogue.lines[rows[stray]].argmin()]
        gap_deg = _degrees(vectors[~stray] @ vectors[first]).min()
        others = f" (so are {stray.sum() - 1} more rows)" * bool(stray.sum() > 1)
        raise _stray(catalogue, rows[first], f"{gap_deg:.1f}° from the nearest field{others}")

    ra, dec = angles(np.column_stack([np.bincount(labels, v) for v in vectors.T]))
    order = np.argsort(ra)
    if (field is None and len(sizes) > 1) or not 1 <= (1 if field is None else field) <= len(sizes):
        listed = "; ".join(
            f"{number}: {sizes[i]} LAEs at RA {ra[i]:.1f}°, Dec {dec[i]:+.1f}°"
            for number, i in enumerate(order[:12], 1)
        )
        raise InputError(
            f"{catalogue.path} holds {len(sizes)} separate field{'s' * (len(sizes) > 1)} "
            f"({listed}); map each in turn with --field NUMBER"
        )
    chosen = labels == order[(field or 1) - 1]
    _check_size(catalogue, rows[chosen], vectors[chosen], domain)
    return rows[chosen]


def _friends_of_friends(vectors: Array) -> Array:
    """Links coarse cells and not LAEs, so that the cost does not grow with their density."""
    cells, cell = np.unique(
        np.rint(vectors / np.radians(LINK_DEG / 4)), axis=0, return_inverse=True
    )
    tree = KDTree(cells)
    return connected_components(tree.sparse_distance_matrix(tree, 4.0))[1][cell.ravel()]


def _check_size(catalogue: Catalogue, rows: Array, vectors: Array, domain: Domain) -> None:
    centre = vectors.mean(axis=0)
    radii_deg = _degrees(vectors @ centre / np.linalg.norm(centre))
    # The half-diagonal of a square of the most cells.
    fits_deg = np.sqrt(MAX_CELLS / (domain.layers or 1) / 2) * pixel_deg(domain)
    if radii_deg.max() > (limit_deg := min(MAX_RADIUS_DEG, fits_deg)):
        raise _stray(
            catalogue,
            rows[radii_deg.argmax()],
            f"{radii_deg.max():.1f}° from the middle of its field, and a map reaches at most "
            f"{limit_deg:.1f}°",
            "mend the row, or split the catalogue",
        )


def _stray(
    catalogue: Catalogue, row: int, place: str, cure: str = "mend or remove the row"
) -> InputError:
    position = f"RA {catalogue.ra_deg[row]:.4f}°, Dec {catalogue.dec_deg[row]:+.4f}°"
    return InputError(f"{catalogue.where(row)}: {position} is {place}; {cure}")


def _degrees(cosines: Array) -> Array:
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))
