"""Many pieces of evidence at once, as rows of state numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from adc.graphical.errors import ModelError
from adc.graphical.layout import Layout
from adc.graphical.names import UNOBSERVED
from adc.graphical.planning import Plan, Stages


def encoded(layout: Layout, records: Any) -> np.ndarray:
    """A row of state numbers for each record, from mappings, a pandas frame or such rows."""
    sizes = layout.names.sizes
    if hasattr(records, "to_dict"):
        for column in getattr(records, "columns", ()):
            try:
                layout.names.variable(column)
            except ModelError as error:
                remedy = f"rename it, or leave it out with .drop(columns={column!r})"
                raise ModelError(f"a column of the records is not a variable, so {remedy}: {error}") from None
        records = records.to_dict("records")
    if isinstance(records, Mapping):
        raise ModelError("expected a list of records, each of which maps variables to states")
    if not isinstance(records, np.ndarray):
        rows = [layout.names.encode(record, len(sizes)) for record in records]
        return np.array(rows, np.int64).reshape(len(rows), len(sizes))
    if records.shape[1:] != (len(sizes),) or records.dtype.kind not in "iub":
        raise ModelError(
            f"records in an array are ints, with a column for each of the {len(sizes)} variables"
        )
    for row, column in np.argwhere((records < UNOBSERVED) | (records >= np.array(sizes)))[:1]:
        name = layout.names.variables[column]
        raise ModelError(f"record {row}: variable {name!r} has no state number {records[row, column]}")
    return records.astype(np.int64, copy=False)


def _distinct(layout: Layout, records: Any) -> tuple[np.ndarray, np.ndarray]:
    """The states of each different record, hidden variables included, and how often it occurs."""
    given = encoded(layout, records)
    rows = np.full((len(given), len(layout.graph.sizes)), UNOBSERVED)
    rows[:, : given.shape[1]] = given
    if len(rows) < 2 or not rows.size:
        return rows, np.ones(len(rows), np.int64)
    as_bytes = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    _, first, counts = np.unique(as_bytes, return_index=True, return_counts=True)
    return rows[first], counts


def planned(layout: Layout, records: Any, options: dict[str, Any]) -> tuple[Plan, np.ndarray, np.ndarray]:
    """One plan, which may leave out the variables that all the records observe; their rows; their repeats."""
    rows, repeats = _distinct(layout, records)
    return layout.planner.plan(rows.min(axis=0, initial=0), layout.options(options), Stages()), rows, repeats
