"""Where the separator, the header and the rows of a plain-text table are."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from astropy.units import Unit, UnrecognizedUnit

# A comma comes late, since it may be the decimal mark. " " stands for any white space.
SEPARATORS = ("\t", ";", "|", ",", " ")

_SAMPLED_LINES = 200
# A spreadsheet's error values start with # too, and their rows must not vanish.
_COMMENT = re.compile(r'[ "]*#(?!N/A|[A-Z/0]+[!?])')
_TOTAL = re.compile(r'[\s"]*(grand total|totals?|sum):?["\s,;|]', re.IGNORECASE)
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_SEXAGESIMAL = re.compile(r"[-+−]?\d+[:hd° ] ?\d+[:m'′ ] ?\d+([.,]\d*)?[s\"″]?")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    names: list[str]  # empty without a header
    units: list[str]  # empty without a row of units
    rows: list[int]  # line numbers, from 1


def filled_lines(lines: list[str]) -> list[int]:
    """The numbers, from 1, of the lines that hold more than a comment, a rule or separators.

    A spreadsheet's closing row of totals is no data either.
    """
    starts = (line.lstrip(' \t\xa0,;|"-=`')[:1] for line in lines)
    filled = [
        number
        for number, start in enumerate(starts, 1)
        if start and not (start == "#" and _COMMENT.match(lines[number - 1]))
    ]
    return filled[:-1] if filled and _TOTAL.match(lines[filled[-1] - 1]) else filled


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if separator == " ":
        line = line.replace("\t", " ").replace("\xa0", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def find_layout(lines: list[str]) -> Layout | None:
    """The first separator that gives rows of numbers under a header, or else without one."""
    filled = filled_lines(lines)
    layouts = [layout for s in SEPARATORS if (layout := _layout(lines, filled, s))]
    return max(layouts, key=lambda layout: _merit(lines, layout), default=None)


def _merit(lines: list[str], layout: Layout) -> tuple[bool, float]:
    if layout.names:
        return True, 1.0
    return False, _numbers(split(lines[layout.rows[0] - 1], layout.separator)) / layout.width


def _layout(lines: list[str], filled: list[int], separator: str) -> Layout | None:
    sample = {number: split(lines[number - 1], separator) for number in filled[:_SAMPLED_LINES]}
    widths = {number: len(cells) for number, cells in sample.items() if _numbers(cells) >= 2}
    if not widths:
        return None
    width = Counter(widths.values()).most_common(1)[0][0]
    first = next(number for number in widths if widths[number] == width)

    # The header may be a comment, but one in plain text takes precedence.
    above = {n: split(lines[n - 1].lstrip("# \xa0"), separator) for n in range(1, first)}
    headers = [n for n, cells in above.items() if len(cells) == width and _is_header(cells)]
    headers = [n for n in headers if n in sample] or headers
    if not headers:
        start = next(n for n, cells in sample.items() if n == first or _numbers(cells[:1]))
        return Layout(separator, width, [], [], filled[filled.index(start) :])
    rows = [number for number in filled if number > headers[-1]]
    last = above[headers[-1]]
    if len(headers) > 1 and (units := _units(last)):
        return Layout(separator, width, above[headers[-2]], units, rows)
    return Layout(separator, width, last, [], rows)


def _numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell) or _SEXAGESIMAL.fullmatch(cell)) for cell in cells)


def _is_header(cells: list[str]) -> bool:
    """Words in several cells. A spreadsheet pads a title with empty ones."""
    words = {cell for cell in cells if cell.lower() not in ("", "nan", "na", "n/a", "null")}
    return not _numbers(cells) and bool(words) and sum(map(bool, cells)) >= 2


def _units(cells: list[str]) -> list[str]:
    """The cells without their brackets if all are units or empty, or else nothing."""
    units = [cell.strip("[]()-") for cell in cells]
    unknown = (isinstance(Unit(unit, parse_strict="silent"), UnrecognizedUnit) for unit in units)
    return [] if any(unknown) else units
