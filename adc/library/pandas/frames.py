"""`pd.DataFrame`."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np
import pandas as pd

from adc.library.pandas import helpers, windows
from adc.library.pandas.bridge import (
    CLASSES,
    are_same,
    header,
    is_known_text,
    is_numeric,
    rearranged,
)
from adc.library.pandas.others import Other, has_attribute
from adc.library.pandas.series import Series
from adc.library.pandas.tables import Table, as_column, is_int, item_of
from adc.library.staging import is_known


class _Row:
    """One of a frame's rows, as iteration gives it."""

    def __init__(self, frame: Any, k: int):
        self._frame, self._k = frame, k

    def __getitem__(self, name: Any) -> Any:
        if is_known_text(name) and name in self._frame:
            return item_of(self._frame[name]._values, self._k)
        return self._frame.iloc[self._k][name]

    def __getattr__(self, name: str) -> Any:
        is_column = not has_attribute(pd.Series, name) and name in self._frame
        return self[name] if is_column else getattr(self._frame.iloc[self._k], name)

    def __contains__(self, name: Any) -> bool:
        return name in self._frame

    def __eq__(self, other: Any) -> Any:
        return self._frame.iloc[self._k] == other

    def __ne__(self, other: Any) -> Any:
        return self._frame.iloc[self._k] != other

    def __iter__(self) -> Any:
        yield from [item_of(column, self._k) for column in self._frame._columns]


class Frame(Table):
    stands_for, export, ndim = pd.DataFrame, staticmethod(helpers.frame_of), 2
    label_parts = "_index", "_header"

    def __init__(self, columns: Any, index: Any, header: Any):
        self._columns, self._index, self._header = columns, index, header

    def _all(self) -> Any:
        return self._columns

    def _like(self, columns: Any) -> Any:
        return Frame(columns, self._index, self._header)

    def _column(self, name: Any) -> Any:
        """Its position; or None, if the key is not the known label of just one column."""
        is_label = is_known_text(name) or is_int(name) and is_known(name)
        return self._header.names.index(name) if is_label and self._header.names.count(name) == 1 else None

    def _cell(self, kind: str, key: Any, adds: bool = False) -> Any:
        if not kind or not isinstance(key, tuple) or len(key) != 2:
            return None, None
        by_position = kind in ("iloc", "iat")
        if by_position:
            column = range(len(self._columns))[key[1]] if is_int(key[1]) and is_known(key[1]) else None
        else:
            column = self._column(key[1])
        return (None, None) if column is None else (column, self._row(kind, key[0], adds))

    def _by_name(self, name: str) -> Any:
        return self[name] if name in self else super()._by_name(name)

    def _reduced(
        self, how: str, *args: Any, axis: Any = 0, numeric_only: bool = False, **options: Any
    ) -> Any:
        if args and how != "quantile":
            axis, args = args[0], args[1:]
        frame = self[[name for name in self if is_numeric(self[name]._values)]] if numeric_only else self
        if not all([is_numeric(each) for each in frame._columns]) or windows.has_many_levels(args, options):
            return helpers.invoked(how, (frame, *args), {"axis": axis, **options})
        axis = {"index": 0, "columns": 1}.get(axis, axis)
        values = windows.reduced(how, frame.__array__(), axis, *args, **options)
        return (
            values if axis is None else Series(values, frame._index if axis else frame.columns._object, None)
        )

    def _applied(self, function: Any, args: Any, axis: Any = 0, **options: Any) -> Any:
        if axis in (1, "columns"):
            results = [function(_Row(self, k), *args, **options) for k in range(len(self))]
            return Series(as_column(results), self._index, None)
        by_name = {name: function(column, *args, **options) for name, column in self.items()}
        return (
            pd.DataFrame(by_name)
            if isinstance(by_name[self._header.names[0]], Series)
            else pd.Series(by_name)
        )

    @property
    def columns(self) -> Any:
        return _Columns(self._header)

    @columns.setter
    def columns(self, names: Any) -> None:
        self._become(self.set_axis(names, axis=1))

    def __iter__(self) -> Any:
        yield from self._header.names

    def __contains__(self, name: Any) -> bool:
        return name in self._header.names

    def items(self) -> Any:
        return [
            (name, Series(each, self._index, name)) for name, each in zip(self._header.names, self._columns)
        ]

    def __getitem__(self, key: Any) -> Any:
        if (k := self._column(key)) is not None:
            return Series(self._columns[k], self._index, key)
        if isinstance(key, list) and is_known(len(key)) and all([self._column(n) is not None for n in key]):
            columns = tuple([self._columns[self._column(name)] for name in key])
            return Frame(columns, self._index, header(tuple(key), self._header.levels))
        return self._part("", key)

    def __setitem__(self, name: Any, value: Any) -> None:
        is_paired = isinstance(value, Series) and are_same(value._index, self._index)
        values = value._values if is_paired else value
        is_plain = is_numeric(values) and values.ndim == 1 or isinstance(values, (int, float))
        if not (is_plain and is_known_text(name) and self._columns and len(self._header.levels) == 1):
            return self._become(rearranged(helpers.with_item, (self, value), "", name))
        if np.ndim(values) and len(values) != len(self):
            raise ValueError("Length of values does not match length of index")
        columns = dict(zip(self._header.names, self._columns)) | {name: np.full(len(self), values)}
        return self._become(
            Frame(tuple(columns.values()), self._index, header(tuple(columns), self._header.levels))
        )

    def __delitem__(self, name: Any) -> None:
        self._become(self.drop(columns=name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name in self:
            self[name] = value
        else:
            object.__setattr__(self, name, value)

    def pop(self, name: Any) -> Any:
        column = self[name]
        del self[name]
        return column

    def assign(self, **columns: Any) -> Any:
        frame = self.copy()
        for name, value in columns.items():
            frame[name] = value(frame) if callable(value) and not isinstance(value, Other) else value
        return frame

    def map(self, function: Any) -> Any:
        return self._each(lambda column: as_column([function(item) for item in column]))

    def iterrows(self) -> Any:
        labels = self.index
        for k in range(len(self)):
            yield (k if self._index is None else labels[k]), _Row(self, k)

    def itertuples(self, index: bool = True) -> Any:
        names = [str(name) for name in ("Index",) * index + self._header.names]
        record = collections.namedtuple("Pandas", names, rename=True)  # type: ignore[misc]
        for label, row in self.iterrows():
            yield record(
                *(label,) * index, *[each.item() if isinstance(each, np.generic) else each for each in row]
            )


class _Columns(Other):
    """A frame's column labels, which a loop can take as known."""

    def __init__(self, header: Any):
        self._object, self._header = helpers.index_of(header)._object, header

    def __iter__(self) -> Any:
        yield from self._header.names

    def __len__(self) -> int:
        return len(self._header.names)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return _Columns(header(self._header.names[key], self._header.levels))
        return self._header.names[key] if is_int(key) else super().__getitem__(key)

    def tolist(self) -> Any:
        return list(self)


CLASSES["frame"] = Frame
