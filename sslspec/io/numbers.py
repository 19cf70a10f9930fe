"""Numbers as people and spreadsheets spell them. polars reads the plain ones, but knows no thousands separators."""

import math
import re
from collections.abc import Iterable

import numpy as np

_MISSING = re.compile(r"|\?|-|n/?a|#n/a|null|none|[-+]?(nan(\(\w*\))?|1[.,]#\w+)", re.IGNORECASE)
_SPACING = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '’\xa0\u2009\u202f"))
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\{mark}\d]\d*)?") for mark in ".,"}
_DECIMAL = {mark: re.compile(rf"[-+]?\d*\{mark}\d+([eE][-+]?\d+)?") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark, "." or ",", that most of the cells that can be read in only one way use. Empty if there are none."""
    votes = dict.fromkeys(_OTHER, 0)
    for cell in cells:
        for mark, other in _OTHER.items():
            if mark in cell and bool(_DECIMAL[mark].fullmatch(cell)) != bool(_GROUPED[mark].fullmatch(cell)):
                votes[other if _GROUPED[mark].fullmatch(cell) else mark] += 1
    return "" if votes["."] == votes[","] else max(votes, key=votes.__getitem__)


def parse_number(cell: str, mark: str) -> float:
    """Read a cell of a file whose decimal mark is `mark`. NaN if it is empty. Raises ValueError with the cause."""
    text = cell.translate(_SPACING)
    if _MISSING.fullmatch(text):
        return math.nan
    for grouping in _OTHER:
        if _GROUPED[grouping].fullmatch(text):
            either = _DECIMAL[grouping].fullmatch(text)
            if either and not mark and grouping == ",":
                raise ValueError(f"{cell!r} may have a decimal comma or a thousands separator; save it with neither")
            if not either or mark == _OTHER[grouping]:
                text = text.replace(grouping, "")
                break
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number") from None


def is_word(cell: str) -> bool:
    """Whether it is neither a number nor a mark for a missing one."""
    try:
        parse_number(cell, ".")
    except ValueError:
        return True
    return False


def is_number(cell: str) -> bool:
    try:
        return not math.isnan(parse_number(cell, "."))
    except ValueError:
        return False


def parse_fields(text: bytes) -> np.ndarray:
    """float64 from fields that each end in a comma. One that is not a plain number becomes NaN."""
    import polars as pl

    # Read as one column in which a comma ends a row, which is equally quick for lines of 5 and of 65,536 values.
    column = pl.read_csv(
        b"0," + text,  # polars would skip empty fields at the start
        has_header=False,
        schema={"number": pl.Float64},
        separator="\n",
        eol_char=",",
        quote_char=None,
        ignore_errors=True,
        encoding="utf8-lossy",
    )
    return column.to_series().to_numpy()[1:]
