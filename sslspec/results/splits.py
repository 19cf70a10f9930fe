"""Emitters that the user has split. The model knows nothing of it: parts are told apart as the tables are written."""

from typing import NamedTuple

import polars as pl

from sslspec.results.emitters import Emitter, totals
from sslspec.results.names import Names
from sslspec.results.transmissions import TransmissionTable


class Parted(NamedTuple):
    """The part that each of `names.splits` makes is an emitter. They take the last numbers, in their order."""

    table: TransmissionTable
    emitters: list[Emitter]
    names: Names


def with_splits(table: TransmissionTable, emitters: list[Emitter], names: Names) -> Parted:
    """Each split takes from what the earlier ones have left."""
    if not names.splits:
        return Parted(table, emitters, names)
    first, number = len(names.emitter_name), pl.col("emitter")
    parent_of = {first + place: split.emitter for place, split in enumerate(names.splits)}

    def parted(part: pl.DataFrame) -> pl.DataFrame:
        for own, split in enumerate(names.splits, first):
            taken = (number == split.emitter) & (pl.col(split.measure).fill_nan(None) > split.above)
            part = part.with_columns(emitter=pl.when(taken).then(own).otherwise(number))
        return part

    whole = {row["emitter"]: row for row in emitters}
    was_on = dict(table.sums(["emitter"], time=pl.col("duration")).iter_rows())
    table, changed = table.mapped(parted), [*parent_of, *parent_of.values()]
    rows = [row for row in emitters if row["emitter"] not in changed]
    for row in totals(table.mapped(lambda part: part.filter(number.is_in(changed)))):
        parent = whole[parent_of.get(row["emitter"], row["emitter"])]
        duty_cycle = parent["duty_cycle"] * row["time"] / was_on[parent["emitter"]]
        rows.append({key: row.get(key, value) for key, value in parent.items()} | {"duty_cycle": duty_cycle})
    return Parted(table, sorted(rows, key=lambda row: row["emitter"]), names.with_parts())
