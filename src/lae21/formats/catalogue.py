"""An observer's catalogue of Lyα emitters, checked and in lae21's units."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.cosmology import PLANCK18, Cosmology
from lae21.errors import InputError
from lae21.formats.quantities import degrees, erg_per_s, is_logarithmic
from lae21.formats.tables import Table, read_table
from lae21.lya.narrow_band import HSC_NB921, NarrowBand, line_luminosity

LUMINOSITY_RANGE_ERG_S = (1e39, 1e46)
MAGNITUDE_RANGE = (15.0, 35.0)

# Case and punctuation do not count, so "L_Lya" stands for "LLYA" and "L(Lya)" too.
_LINES = ("lya", "lyα", "lyalpha", "α", "alpha")
_LUMINOSITY = tuple(f"{word}_{line}" for word in ("l", "lum", "luminosity") for line in _LINES)
_LUMINOSITY += ("lya_luminosity", "lya_lum", "l_lya_erg_s", "luminosity", "lum")
NAMES = {
    "ra": ("ra", "ra_deg", "raj2000", "ra2000", "ra_icrs", "alpha_j2000", "right_ascension",
           "ra_hms"),
    "dec": ("dec", "dec_deg", "de_deg", "dej2000", "decj2000", "dec2000", "de_icrs", "dec_icrs",
            "delta_j2000", "declination", "decl", "de", "dec_dms"),
    "luminosity": _LUMINOSITY,
    "log_luminosity": tuple(f"{log}_{n}" for log in ("log", "log10") for n in (*_LUMINOSITY, "l")),
    "magnitude": ("nb921", "nb921_mag", "mag_nb921", "m_nb921", "nb0921", "nb", "nb_mag", "mag_nb",
                  "m_nb"),
    "continuum": ("continuum_mag", "mag_cont", "y_mag", "mag_y", "m_y"),
    "redshift": ("z_spec", "spec_z", "z_lya", "redshift", "z"),
    "uv_magnitude": ("m_uv", "m_1500"),
}  # fmt: skip
_BRIGHTNESS = ("luminosity", "log_luminosity", "magnitude")
# Catalogues write 99 or -99 where nothing was detected or measured.
_SENTINEL = 90.0
_SAME_DEG, _SAME_DEX = 2 / 3600, 0.01


@dataclass(frozen=True)
class Columns:
    """Names, or numbers from 1, of the columns that are not called as in `NAMES`."""

    ra: str | None = None
    dec: str | None = None
    luminosity: str | None = None
    log_luminosity: str | None = None
    magnitude: str | None = None  # narrow-band, AB
    continuum: str | None = None  # AB, in a broad band redward of the line
    redshift: str | None = None
    uv_magnitude: str | None = None  # absolute, AB


@dataclass(frozen=True)
class Catalogue:
    """Rows are sorted by position, so that nothing depends on their order in the file."""

    ra_deg: Array  # in [0, 360)
    dec_deg: Array
    luminosity_erg_s: Array  # float64, since it overflows float32
    redshift: Array | None  # NaN where a row has none
    uv_magnitude: Array | None  # likewise
    band: NarrowBand | None  # the filter, if luminosities come from magnitudes
    columns: Columns  # the ones that were read
    path: Path
    lines: Array  # each row's line in a text file, or its row in a binary one, from 1
    counted_in: str  # "line" or "row"

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        """The start of a message about a row, counted from 0."""
        return f"{self.path}, {self.counted_in} {self.lines[row]}"


def read_catalogue(
    path: Path | str,
    columns: Columns | None = None,
    *,
    luminosity_unit: str | None = None,
    band: NarrowBand = HSC_NB921,
    cosmology: Cosmology = PLANCK18,
) -> Catalogue:
    """`luminosity_unit` overrides the file's. `band` and `cosmology` serve only magnitudes."""
    table = read_table(path)
    named = {role: _named(table, role, n) for role, n in asdict(columns or Columns()).items() if n}
    used: dict[str, str | None] = {}
    used["ra"], ra_deg = _agreed(table, "ra", named, lambda name: _ra(table, name), _SAME_DEG)
    used["dec"], dec_deg = _agreed(table, "dec", named, lambda name: _dec(table, name), _SAME_DEG)
    kind = _brightness_kind(table, named)
    if kind == "magnitude":
        used["continuum"] = named.get("continuum") or table.find(*NAMES["continuum"])

    def luminosity(name: str) -> Array:
        if kind == "magnitude":
            return _from_magnitude(table, name, used["continuum"], band, cosmology)
        return _luminosity(table, name, luminosity_unit, is_log=kind == "log_luminosity")

    used[kind], luminosity_erg_s = _agreed(table, kind, named, luminosity, _SAME_DEX, np.log10)
    used["redshift"], redshift = _optional(table, "redshift", named, 0, 15)
    used["uv_magnitude"], uv_magnitude = _optional(table, "uv_magnitude", named, -35, 0)
    order = np.lexsort((luminosity_erg_s, dec_deg, ra_deg))
    _refuse_repeats(table, order, np.column_stack((ra_deg, dec_deg, luminosity_erg_s)))
    return Catalogue(
        ra_deg[order],
        dec_deg[order],
        luminosity_erg_s[order],
        None if redshift is None else redshift[order],
        None if uv_magnitude is None else uv_magnitude[order],
        band if kind == "magnitude" else None,
        Columns(**used),
        table.path,
        table.lines[order],
        table.counted_in,
    )


def _flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


def _named(table: Table, role: str, name: str) -> str:
    return table.require(role.replace("_", " "), name)


def _absent(table: Table, what: str, examples: str, flags: str) -> InputError:
    if not table.has_header:
        return InputError(
            f"{table.path}: no header names each of its {len(table.columns)} columns (a space or "
            f"comma inside a value splits it); mend it, or give the number of {what} with {flags}"
        )
    held = ", ".join(list(table.columns)[:30])
    return InputError(
        f"{table.path}: no column of {what}, such as {examples}, among {held}; name it with {flags}"
    )


def _agreed(
    table: Table,
    role: str,
    named: dict[str, str],
    read: Callable[[str], Array],
    tolerance: float,
    scale: Callable[[Array], Array] = np.asarray,
) -> tuple[str, Array]:
    """A role's column and values. Several may qualify only if they say the same."""
    names = [named[role]] if role in named else _candidates(table, role, named)
    if not names:
        raise _absent(table, role, NAMES[role][0], _flag(role))
    values = read(names[0])
    for other in names[1:]:
        differs = np.abs(scale(read(other)) - scale(values)) > tolerance
        if differs.any():
            raise InputError(
                f"{table.where(int(differs.argmax()))}: columns {names[0]} and {other} could each "
                f"be the {role.replace('_', ' ')}, and differ; choose with {_flag(role)}"
            )
    return names[0], values


def _candidates(table: Table, role: str, named: dict[str, str]) -> list[str]:
    return [name for name in table.find_all(*NAMES[role]) if name not in named.values()]


def _brightness_kind(table: Table, named: dict[str, str]) -> str:
    if len(chosen := [kind for kind in _BRIGHTNESS if kind in named]) > 1:
        raise InputError(f"give only one of {' and '.join(map(_flag, chosen))}")
    if kinds := chosen or [kind for kind in _BRIGHTNESS if _candidates(table, kind, named)]:
        return kinds[0]
    flags = ", ".join(map(_flag, _BRIGHTNESS[:-1])) + f" or {_flag(_BRIGHTNESS[-1])}"
    raise _absent(table, "the Lyα brightness", "l_lya, log_l_lya or nb921", flags)


def _refuse(table: Table, name: str, values: Array, bad: Array, cause: str) -> None:
    if bad.any():
        row, others = int(bad.argmax()), int(bad.sum()) - 1
        count = f" (and {others} more of the {len(table)} rows)" if others else ""
        raise InputError(f"{table.where(row)}{count}: {name} is {values[row]:.7g}, {cause}")


def _ra(table: Table, name: str) -> Array:
    ra = degrees(table, name, is_ra=True)
    _refuse(table, name, ra, (ra < -180) | (ra > 360), "outside 0 to 360°")
    # Twice, since a tiny negative number first rounds to 360.
    return ra % 360 % 360


def _dec(table: Table, name: str) -> Array:
    dec = degrees(table, name, is_ra=False)
    beyond = np.abs(dec) > 90
    hint = "; are RA and Dec swapped?" if beyond.mean() > 0.5 else ""
    _refuse(table, name, dec, beyond, f"beyond ±90°{hint}")
    return dec


def _luminosity(table: Table, name: str, given_unit: str | None, *, is_log: bool) -> Array:
    unit = given_unit or table.units[name]
    size = erg_per_s(unit, "--luminosity-unit" if given_unit else f"{table.path}, column {name}")
    values, is_log = table.numbers(name), is_log or is_logarithmic(unit)
    with np.errstate(over="ignore"):
        luminosity = size * (10**values if is_log else values)
    low, high = LUMINOSITY_RANGE_ERG_S
    bad = ~((luminosity >= low) & (luminosity <= high))
    cause = (
        f"but read as {'the logarithm of ' * is_log}{unit or 'erg/s'} that is not a Lyα "
        f"luminosity ({low:.0e} to {high:.0e} erg/s)"
    )
    if bad.mean() > 0.5:
        cause += f"; {_likely_cause(float(np.median(values)), is_log)}"
    _refuse(table, name, values, bad, cause)
    return luminosity


def _likely_cause(typical: float, is_log: bool) -> str:
    if is_log and typical > 1e30:
        return f"it seems not to be a logarithm, so name it with {_flag('luminosity')}"
    if not is_log and 39 < typical < 46:
        return f"if it is a logarithm, name it with {_flag('log_luminosity')}"
    if not is_log and 0 < typical < 1e-10:
        return "it seems to be a flux, so multiply it by 4π d_L²"
    return "state its unit with --luminosity-unit, such as '1e42 erg/s', W or Lsun"


def _from_magnitude(
    table: Table, name: str, continuum_name: str | None, band: NarrowBand, cosmology: Cosmology
) -> Array:
    _check_filter_name(table, name, band)
    low, high = MAGNITUDE_RANGE
    cause = f"not an apparent AB magnitude ({low:g} to {high:g})"
    magnitude = table.numbers(name)
    _refuse(table, name, magnitude, (magnitude < low) | (magnitude > high), cause)
    continuum = np.full(len(table), np.inf)
    if continuum_name:
        measured = table.numbers(continuum_name, allow_missing=True)
        continuum = np.where(np.abs(measured) < _SENTINEL, measured, np.inf)
        _refuse(table, continuum_name, continuum, continuum < low, cause)
    luminosity = line_luminosity(magnitude, continuum, band=band, cosmology=cosmology)
    _refuse(table, name, magnitude, luminosity <= 0, f"with no excess over {continuum_name}")
    return luminosity


def _check_filter_name(table: Table, name: str, band: NarrowBand) -> None:
    """Narrow bands are named after their centres in nm, as NB816 is."""
    match = re.search(r"nb_?0?(\d{3,4})", name, re.IGNORECASE)
    if match and min(abs(int(match[1]) * s - band.centre_angstrom) for s in (1, 10)) > 50:
        raise InputError(
            f"{table.path}: {name} is not the filter at {band.centre_angstrom:.0f} Å; "
            "give its centre and width"
        )


def _optional(
    table: Table, role: str, named: dict[str, str], low: float, high: float
) -> tuple[str | None, Array | None]:
    """The first column whose values fit the role: a "z" of 26 is a magnitude, not a redshift."""
    for name in [named[role]] if role in named else _candidates(table, role, named):
        values = table.numbers(name, allow_missing=True)
        # Zero and -1 are placeholders too.
        known = (np.abs(values) < _SENTINEL) & (values != 0) & ((values > 0) | (low < 0))
        bad = known & ((values < low) | (values > high))
        if role in named or bad.sum() < known.sum() / 2:
            what = role.replace("uv_", "absolute UV ")
            _refuse(table, name, values, bad, f"but a source's {what} lies in {low} to {high}")
            return name, np.where(known, values, np.nan)
    return None, None


def _refuse_repeats(table: Table, order: Array, rows: Array) -> None:
    repeats = np.flatnonzero((np.diff(rows[order], axis=0) == 0).all(axis=1))
    if repeats.size:
        first = repeats[order[repeats + 1].argmin()]
        others = f", and {repeats.size - 1} more rows repeat others" * (repeats.size > 1)
        raise InputError(
            f"{table.where(order[first + 1])} repeats {table.counted_in} "
            f"{table.lines[order[first]]}{others}; list each source once"
        )
