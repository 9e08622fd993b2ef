"""Users' tables: CSV and its dialects, whitespace-separated text, ECSV, FITS and VOTable."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import astropy.table
import numpy as np
from astropy.io import ascii as astropy_ascii
from astropy.utils.exceptions import AstropyWarning

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.formats.delimited import Layout, filled_lines, find_layout, split

MAX_BYTES = 2**30

_SNIFFED_BYTES = 2048
_FITS, _VOTABLE, _ECSV = b"SIMPLE  =", b"<VOTABLE", "# %ECSV"
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--")
_UNIT_IN_NAME = re.compile(r"(.*\S)\s*(?:\[(.*)\]|\s\((.*)\)|\((deg|rad|mag|erg/s|m|km)\))")


@dataclass(frozen=True)
class Table:
    """Columns as the file holds them. Without a header they are called col1, col2, …"""

    path: Path
    columns: dict[str, Array]  # masked where a cell is empty
    units: dict[str, str]  # from the format, a row of units or a name like "ra [deg]"; else ""
    lines: Array  # each row's line in a text file, or its row in a binary one, from 1
    counted_in: str  # "line" or "row"
    has_header: bool = True

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        """The start of a message about a row, counted from 0."""
        return f"{self.path}, {self.counted_in} {self.lines[row]}"

    def find(self, *aliases: str) -> str | None:
        """The column that has the earliest of `aliases`, whatever its case and punctuation.

        A number stands for the column at that place, from 1.
        """
        for alias in aliases:
            if alias in self.columns:
                return alias
            if alias.isdecimal() and 1 <= int(alias) <= len(self.columns):
                return list(self.columns)[int(alias) - 1]
            found = self.find_all(alias)
            if len(found) > 1:
                raise InputError(f"{self.path}: columns {found} could each be {alias}; keep one")
            if found:
                return found[0]
        return None

    def find_all(self, *aliases: str) -> list[str]:
        """Every column that has one of `aliases`, in their order."""
        found = (n for alias in aliases for n in self.columns if _plain(alias) in _spellings(n))
        return list(dict.fromkeys(found))

    def require(self, what: str, *aliases: str) -> str:
        """As `find`, but a table without the column is refused."""
        name = self.find(*aliases)
        if name is None:
            held = ", ".join(list(self.columns)[:30]) if self.has_header else "no header"
            raise InputError(
                f"{self.path}: no column of {what} (one of {', '.join(aliases)}); it has {held}"
            )
        return name

    def is_numeric(self, name: str) -> bool:
        """Whether the column was read as plain numbers. `numbers` also converts decimal commas."""
        return self.columns[name].dtype.kind in "iufb"

    def text(self, name: str) -> Array:
        """A column as stripped strings, with ASCII minus signs, and "" for empty cells."""
        cells = np.strings.strip(np.ma.filled(self._column(name).astype(str), ""))
        return np.strings.replace(cells, "−", "-")

    def numbers(self, name: str, *, allow_missing: bool = False) -> Array:
        """A column as float64. A missing value is refused, or becomes NaN if that is allowed."""
        if self.is_numeric(name):
            values = np.ma.filled(self._column(name).astype(np.float64), np.nan)
        else:
            values = self._parsed(name)
        bad = np.flatnonzero(np.isinf(values) if allow_missing else ~np.isfinite(values))
        if bad.size:
            raise InputError(f"{self.where(bad[0])}: {name} is missing or not finite")
        return values

    def _column(self, name: str) -> Array:
        if self.columns[name].ndim != 1:
            raise InputError(f"{self.path}: column {name} holds an array in each row")
        return self.columns[name]

    def _parsed(self, name: str) -> Array:
        cells = self.text(name)
        commas = np.strings.find(cells, ",") >= 0
        if commas.any() and (np.strings.find(cells, ".") >= 0).any():
            row = int(commas.argmax())
            raise InputError(
                f"{self.where(row)}: {name} is {str(cells[row])!r}, but the column also has "
                "decimal points; use one decimal mark and no thousands separator"
            )
        values = np.empty(len(cells))
        for row, cell in enumerate(cells.tolist()):
            try:
                values[row] = float(cell.replace(",", "."))
            except ValueError:
                if cell.lower() not in _MISSING:
                    message = f"{self.where(row)}: {name} is {cell[:40]!r}, not a number"
                    raise InputError(message) from None
                values[row] = np.nan
        return values


def read_table(path: Path | str) -> Table:
    """The table in a file of at most `MAX_BYTES`, whose format is known by its first bytes."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a table may be at most {MAX_BYTES >> 20} MiB")
    with _refusing(path):
        table = _read(path)
    if not len(table):
        raise InputError(f"{path}: the table has no rows")
    return table


def read_in_chunks(path: Path, lines_per_chunk: int) -> Iterator[Table]:
    """A table in pieces. Delimited text is read in bounded memory, and may be of any size."""
    with _refusing(path), path.open("rb") as stream:
        start = stream.read(_SNIFFED_BYTES)
    if start.startswith(_FITS) or _VOTABLE in start or _ECSV.encode() in start:
        yield read_table(path)
        return
    with path.open(encoding="utf-8-sig") as text:
        with _refusing(path):
            lines = [line.rstrip("\n") for line in islice(text, lines_per_chunk)]
        layout, skipped = _find_layout(path, lines), 0
        while lines:
            if layout.rows:
                with _refusing(path):
                    table = _delimited(path, lines, layout, skipped)
                yield table
            skipped += len(lines)
            with _refusing(path):
                lines = [line.rstrip("\n") for line in islice(text, lines_per_chunk)]
            layout = replace(layout, rows=filled_lines(lines))


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", AstropyWarning)
            yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text, FITS or VOTable; save it as one") from error
    except (OSError, ValueError, TypeError, KeyError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{path}: not a readable table ({cause})") from error


def _read(path: Path) -> Table:
    with path.open("rb") as stream:
        start = stream.read(_SNIFFED_BYTES)
    if start.startswith(_FITS):
        return _described(path, astropy.table.Table.read(path, format="fits"))
    if _VOTABLE in start:
        votable = astropy.table.Table.read(path, format="votable", use_names_over_ids=True)
        return _described(path, votable)
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    if lines[0].startswith(_ECSV):
        numbers = filled_lines(lines)
        kept = [line for line in lines if line.startswith("#")] + [lines[n - 1] for n in numbers]
        return _described(path, astropy_ascii.read(kept, format="ecsv"), np.array(numbers[1:]))
    return _delimited(path, lines, _find_layout(path, lines))


def _described(path: Path, table: astropy.table.Table, lines: Array | None = None) -> Table:
    """A table whose format names its own columns and units."""
    columns: dict[str, Array] = {n: np.ma.asarray(table[n].value) for n in table.colnames}
    units = {name: str(table[name].unit or "") for name in table.colnames}
    if lines is None or len(lines) != len(table):
        return Table(path, columns, units, np.arange(1, len(table) + 1), "row")
    return Table(path, columns, units, lines, "line")


def _find_layout(path: Path, lines: list[str]) -> Layout:
    layout = find_layout(lines)
    if layout is None:
        raise InputError(f"{path}: found no rows of two or more numbers")
    return layout


def _delimited(path: Path, lines: list[str], layout: Layout, skipped: int = 0) -> Table:
    """`skipped` lines of the file come before `lines`."""
    numbers = np.array(layout.rows) + skipped
    rows = [lines[number - 1] for number in layout.rows]
    if layout.separator == " ":
        rows = [row.replace("\t", " ").replace("\xa0", " ") for row in rows]
    try:
        read = astropy_ascii.read(
            rows, format="no_header", delimiter=layout.separator, guess=False, comment=None
        )
    except astropy_ascii.InconsistentTableError:
        read = astropy.table.Table()
    if (len(read), len(read.columns)) != (len(rows), layout.width):
        for number, row in zip(numbers, rows, strict=True):
            if (cells := len(split(row, layout.separator))) != layout.width:
                raise InputError(f"{path}, line {number}: {cells} cells, not {layout.width}")
        raise InputError(f"{path}: a quotation mark is not closed on its line")

    columns: dict[str, Array] = {}
    units = {}
    for index, column in enumerate(read.itercols()):
        name = (layout.names[index] if layout.names else "") or column.name
        if name in columns:
            raise InputError(f"{path}: two columns are called {name}")
        columns[name] = np.ma.asarray(column.value)
        units[name] = layout.units[index] if layout.units else _name_and_unit(name)[1]
    return Table(path, columns, units, numbers, "line", bool(layout.names))


def _name_and_unit(name: str) -> tuple[str, str]:
    match = _UNIT_IN_NAME.fullmatch(name)
    return (match[1], (match[2] or match[3] or match[4] or "").strip()) if match else (name, "")


def _spellings(name: str) -> set[str]:
    return {_plain(name), _plain(_name_and_unit(name)[0])}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
