"""Whether a catalogue is of the kind that a network was trained for."""

import numpy as np

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.formats.catalogue import Catalogue
from lae21.learn.estimator import Network
from lae21.lya.narrow_band import NarrowBand
from lae21.maps.dataset import Domain, Survey
from lae21.sky.fields import FEWEST_LAES, Field
from lae21.sky.grid import Slab
from lae21.sky.stated import Stated

MOST_REDSHIFT_GAP = 0.1
# The catalogue's depth over the network's. A few clustered redshifts understate it.
DEPTH_RANGE = (0.5, 1.6)
# A source so far from the median redshift is no part of the survey's volume.
INTERLOPER_DZ = 1.0
# Of a complete catalogue, a twentieth lies within a few per cent of the limit.
FAINT_SHARE, LIMIT_FACTOR = 0.05, 1.2
# Luminosities at the limit may have been rounded down.
ROUNDING = 1e-3


def check_toy(network: Network, allow_toy: bool) -> None:
    """Refuse a toy network, unless that is allowed."""
    if network.is_toy and not allow_toy:
        raise InputError(
            f"the {network.method} network of {network.dataset} is a toy, from a run with "
            "`toy: true` such as the preset tiny, and its maps mean nothing; use a network of "
            "another run, or give --allow-toy (`allow_toy=True` in Python) to try the steps"
        )


def check_network(network: Network, allow_toy: bool = False) -> None:
    """Refuse a network that collapsed in training or, unless that is allowed, a toy."""
    check_toy(network, allow_toy)
    if network.skill.collapsed:
        raise InputError(
            f"the {network.method} network of {network.dataset} collapsed in training, and its "
            "maps are all but constant; use another method, or train it again with another seed"
        )


def bright_enough(catalogue: Catalogue, domain: Domain) -> Array:
    """Which rows reach the network's limit. Enough for a map must do so."""
    luminosity, limit = catalogue.luminosity_erg_s, domain.limit_erg_s
    bright = luminosity >= limit * (1 - ROUNDING)
    if len(catalogue) < FEWEST_LAES:
        raise InputError(
            f"{catalogue.path}: a map needs {FEWEST_LAES} LAEs, and it has {len(catalogue)}"
        )
    if bright.sum() < FEWEST_LAES:
        raise InputError(
            f"{catalogue.path}: only {bright.sum()} of its {len(catalogue)} LAEs reach the "
            f"network's limit of {limit:.2g} erg/s, and a map needs {FEWEST_LAES}; "
            f"{_cure_limit(luminosity)}"
        )
    return bright


def check_stated(catalogue: Catalogue, stated: Stated, network: Network) -> None:
    """Refuse what was said of a survey if a network for one survey cannot take it."""
    domain = network.domain
    limit = stated.limit_erg_s(catalogue, domain.cosmology)
    if limit and limit > domain.limit_erg_s * LIMIT_FACTOR:
        cause = (
            f"the network expects all LAEs above {domain.limit_erg_s:.2g} erg/s, not {limit:.2g}"
        )
    elif stated.depth_mpc and abs(stated.depth_mpc / domain.depth_mpc - 1) > 0.25:
        cause = f"the network expects a depth of {domain.depth_mpc:g} Mpc"
    elif (
        stated.interlopers is not None
        and not (network.fit.is_wide or network.method == "lae")
        and (abs(stated.interlopers - domain.interlopers) > 0.05)
    ):
        cause = f"the network expects a share of {domain.interlopers:g} of interlopers"
    else:
        return
    raise InputError(f"{catalogue.path}: {cause}; leave out --network, or train for such a survey")


def check_limit(catalogue: Catalogue, field: Field, bright: Array, network: Network) -> None:
    """Refuse a field that is not complete down to the network's limit."""
    luminosity, limit = (
        catalogue.luminosity_erg_s[field.members & bright],
        network.domain.limit_erg_s,
    )
    faintest = np.quantile(luminosity, FAINT_SHARE)
    # Counts fall about as the limit to the power −2.5.
    if faintest > limit * LIMIT_FACTOR / network.usual_completeness**0.4 * (
        1 + 5 / luminosity.size
    ):
        raise InputError(
            f"{field.name}: its LAEs start near {faintest:.2g} erg/s, but the network expects "
            f"all above {limit:.2g}; {_cure_limit(luminosity)}"
        )


def _cure_limit(luminosity_erg_s: Array) -> str:
    limit = np.quantile(luminosity_erg_s, FAINT_SHARE)
    return f"check their unit, or train for a survey whose limit_erg_s is {limit:.2g}"


def find_slab(
    catalogue: Catalogue,
    field: Field,
    domain: Domain,
    redshift: float | None,
    band: NarrowBand | None,
) -> Slab:
    """The slab of a field's LAEs: at `redshift`, or else as their redshifts or their filter say.

    A catalogue that says nothing is taken to be at the network's redshift.
    """
    own = Slab(domain, domain.redshift)
    band = band or catalogue.band
    known = np.array([]) if catalogue.redshift is None else catalogue.redshift[field.members]
    known = known[np.isfinite(known)]
    centre, span = None, None
    if band:
        centre, span = band.redshift, (1 + band.redshift) * band.width_angstrom
        span /= band.centre_angstrom
    if known.size:
        known = known[np.abs(known - np.quantile(known, 0.5, method="lower")) < INTERLOPER_DZ]
        low, high = np.quantile(known, (0.1, 0.9))
        measured = float(low + high) / 2 - (own.line_redshift - own.redshift)
        # One value repeated is the filter's nominal redshift, and says nothing of the depth.
        if known.size >= FEWEST_LAES and high > low:
            span = float(high - low) / 0.8
        # Clustering alone moves the middle of the LAEs about that of their slab.
        slack = domain.depth_mpc / own.mpc_per_redshift * (0.1 + known.size**-0.5 / 2)
        stated = redshift or centre or own.redshift
        if abs(measured - stated) > MOST_REDSHIFT_GAP + slack:
            redshift = measured
        centre = stated if abs(measured - stated) <= slack else measured
    centre = next(z for z in (redshift, centre, own.redshift) if z is not None)
    if not abs(centre - own.redshift) <= MOST_REDSHIFT_GAP:
        raise InputError(
            f"{field.name}: its LAEs are at z = {centre:.2f}, but the network was trained at "
            f"{own.redshift:.2f}; train for a survey at {centre:.2f}, with a filter or redshifts"
        )
    if domain.layers and (known.size < FEWEST_LAES or not np.ptp(known)):
        raise InputError(
            f"{field.name}: this network predicts a cube, so it needs the LAEs' own redshifts; "
            "name their column with --redshift-column, or use a network for maps"
        )
    if span is not None:
        _check_depth(field, domain, span * own.mpc_per_redshift)
    return Slab(domain, centre)


def _check_depth(field: Field, domain: Domain, depth_mpc: float) -> None:
    if not DEPTH_RANGE[0] <= depth_mpc / domain.depth_mpc <= DEPTH_RANGE[1]:
        raise InputError(
            f"{field.name}: its LAEs span a depth of {depth_mpc:.0f} Mpc, but the network "
            f"expects {domain.depth_mpc:g}; train for a survey whose depth_mpc is {depth_mpc:.0f}"
        )


def check_density(field: Field, network: Network, survey: Survey, area_deg2: float) -> None:
    """The density must be one that training maps had, within twice its Poisson error."""
    count, maps = (
        round(float(survey.counts.sum())),
        survey.covered.sum() / np.prod(network.domain.shape),
    )
    low, high = np.array(network.count_range) * maps
    if low - 2 * low**0.5 <= count <= high + 2 * high**0.5:
        return
    check = "check that positions are in degrees and luminosities in erg/s"
    if count < low:
        check = "give a --mask or a --completeness if some of that sky was missed"
    raise InputError(
        f"{field.name}: {count} LAEs on {area_deg2:.3g} deg² are {count / area_deg2:.0f} per "
        f"deg², but the network was trained on {low / area_deg2:.0f} to {high / area_deg2:.0f}; "
        f"{check}, or train for a survey and a model of reionization that give as many"
    )
