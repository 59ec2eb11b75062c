"""A set that comes in parts, one for each process or batch: reading each, and joining them.

Only what is small beside the numeric features is joined: targets, weights, queries and labels.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from tritonboost.data.categories import Coded
from tritonboost.data.columns import CATEGORY, NUMBER
from tritonboost.data.foreign import on_host
from tritonboost.data.numerals import spells_measurements
from tritonboost.data.queries import QueryReader, RawQueries, read_whole_numbers
from tritonboost.data.raw import RawSet
from tritonboost.data.table import Table
from tritonboost.data.vectors import read_numbers, read_targets, read_vector, refuse_rows

Vectors = dict[str, Any]  # a part's arguments but X, by their names: arrays, or None
Strings = tuple[bool, Coded]  # whether a part of a column has a categorical type, and its labels


def read_part(raw: RawSet, name: str, shape: tuple[int, ...], part: str) -> Vectors:
    """Read the targets, weights and queries of one `part`, such as "batch", whose X has `shape`.

    These are the checks that cannot wait. The others follow once the parts are joined.
    """
    queries = raw.queries or RawQueries()
    vectors = vars(queries) | {
        key: getattr(raw, key) for key in ("y", "sample_weight", "base_margin")
    }
    for key, given in vectors.items():
        if given is None:
            continue
        if key in ("group", "pairs"):
            vectors[key] = read_whole_numbers(given, f"{key} of {name}")
        elif key in ("group_weight", "pair_weight"):
            vectors[key] = np.atleast_1d(on_host(given))
        elif key == "y":
            vectors[key] = read_targets(given, f"y of {name}", shape)
        elif key == "base_margin":
            vectors[key] = read_numbers(given, f"{key} of {name}", shape).T
        else:
            vectors[key] = read_vector(given, f"{key} of {name}", shape)
    if vectors["group"] is not None and (total := vectors["group"].sum()) != shape[0]:
        raise ValueError(f"group of {name} sums to {total:,} rows, but X has {shape[0]:,}.")
    if (pairs := vectors["pairs"]) is not None:
        refuse_rows(
            (pairs < 0) | (pairs >= shape[0]), f"pairs of {name} names a row that this {part} lacks"
        )
    # Joined, only their total number would show. Their values may all be zero in one part.
    weighed = [key for key in ("group_weight", "pair_weight") if vectors[key] is not None]
    if ones := {key: np.ones(vectors[key].shape) for key in weighed}:
        QueryReader(replace(queries, **ones), name, shape)
    return vectors


def describe_form(vectors: Vectors) -> dict[str, Any]:
    """What parts must have in common to be joined: each argument's columns, and if it is text."""
    return {
        key: None if each is None else (each.shape[1:], each.dtype.kind in "UO")
        for key, each in vectors.items()
    }


def join_parts(parts: Sequence[Vectors], first_rows: Sequence[int], name: str, part: str) -> RawSet:
    """The arguments of the whole set, without X. It has `queries` if the parts give any."""
    forms, joined = list(map(describe_form, parts)), dict.fromkeys(parts[0])
    for key, form in forms[0].items():
        if any(each[key] != form for each in forms):
            raise ValueError(
                f"Every {part} with rows must give {key} of {name} in the same form, or none."
            )
        if form is not None:
            shifted = zip((each[key] for each in parts), first_rows, strict=True)
            joined[key] = np.concatenate(
                [each + first if key == "pairs" else each for each, first in shifted]
            )
    queries = [joined[each.name] for each in fields(RawQueries)]
    ranked = RawQueries(*queries) if any(each is not None for each in queries) else None
    return RawSet(None, joined["y"], joined["sample_weight"], joined["base_margin"], ranked)


def join_tables(tables: Sequence[Table], parts: str) -> Table:
    """The rows of several host tables with the same columns. `parts` names them in an error."""
    coded = {at: Coded.join([each.coded[at] for each in tables]) for at in tables[0].coded}
    for column in tables[0].vectors:
        if len({each.vectors[column].shape[1] for each in tables}) > 1:
            label = tables[0].columns.label(column)
            raise ValueError(f"The embedding {label!r} has vectors of other lengths {parts}.")
    vectors = {
        column: np.concatenate([each.vectors[column] for each in tables])
        for column in tables[0].vectors
    }
    return Table(
        np.concatenate([each.values for each in tables]), tables[0].columns, coded, vectors
    )


def judge_strings(parts: Sequence[Strings], label: object) -> str:
    """The kind, as a whole, of a column that only some of its parts would take for labels."""
    if any(is_categorical for is_categorical, _ in parts):
        return CATEGORY
    codes, labels, _ = Coded.join([coded for _, coded in parts])
    return NUMBER if spells_measurements(np.array(labels, object)[codes], label) else CATEGORY
