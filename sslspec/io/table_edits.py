"""Change single rows of a table that the user edits too. Every other row, and every column of theirs, stays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sslspec.io.numbers import decimal_mark, is_number, parse_number
from sslspec.io.tables import Table, read_table, write_table

type Cells = dict[str, str]


class EditedTable:
    """Rows by the headings in lower case. A row is found by its `key`: some headings, with numbers or texts."""

    def __init__(self, path: Path, required: tuple[str, ...]) -> None:
        self._path, self._table = path, read_table(path, required) if path.exists() else None
        self._headings = {name: name for name in required} if self._table is None else _headings(self._table)
        columns = [self._table.text(place) for place in range(len(self._headings))] if self._table else []
        self._rows = [dict(zip(self._headings, cells, strict=True)) for cells in zip(*columns, strict=True)]

    def change(self, key: Mapping[str, int | str], cells: Mapping[str, Any] | None) -> Cells | None:
        """Set these cells, in a new row if need be; None removes the row. Returns the `cells` that would undo it."""
        row = next((row for row in self._rows if all(_is(row.get(name, ""), key[name]) for name in key)), None)
        if cells is None:
            self._rows = [other for other in self._rows if other is not row]
            return row
        before = None if row is None else {name: row.get(name, "") for name in cells}
        if row is None:
            self._rows.append(row := {name: str(value) for name, value in key.items()})
        row |= {name: str(int(value) if isinstance(value, bool) else value) for name, value in cells.items()}
        self._headings |= {name: name for name in row if name not in self._headings}
        return before

    def add_rows(self, columns: Mapping[str, list[str]]) -> None:
        self._headings |= {name: name for name in columns if name not in self._headings}
        self._rows += [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    def write(self) -> None:
        columns = {heading: [row.get(name, "") for row in self._rows] for name, heading in self._headings.items()}
        write_table(self._path, columns, editable=True)


def _headings(table: Table) -> dict[str, str]:
    """Each column's heading as it was written, by its name. Both are made unique."""
    headings: dict[str, str] = {}
    for place, (name, heading) in enumerate(zip(table.header, table.headings, strict=True), 1):
        heading = heading or f"column {place}"
        headings[name + f" {place}" * (name in headings)] = heading + f" {place}" * (heading in headings.values())
    return headings


def _is(cell: str, value: int | str) -> bool:
    """A spreadsheet may save 7 as 7.0 or 7,00."""
    return (
        cell == value
        if isinstance(value, str)
        else is_number(cell) and parse_number(cell, decimal_mark([cell])) == value
    )
