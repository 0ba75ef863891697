"""Sends what is defined in `__main__` to a process that cannot import it, such as a Dask worker."""

from __future__ import annotations

import functools
import inspect
import io
import linecache
import marshal
import pickle
import sys
from types import CodeType
from typing import Any

from adc.frontend.source import RECEIVED
from adc.specializer.registry import is_library


def _sources(function: Any) -> dict[str, str]:
    """The text of the script, or of each notebook cell that defines something that is still there."""
    values = [function, *getattr(function, "__globals__", vars(sys.modules["__main__"])).values()]
    values = [v for v in values if callable(v) and getattr(v, "__module__", None) == "__main__"]
    values += [member for cls in values if isinstance(cls, type) for member in vars(cls).values()]
    codes = [getattr(inspect.unwrap(getattr(v, "fget", v)), "__code__", None) for v in values]
    files = sorted({code.co_filename for code in codes if code})
    return {file: text for file in files if (text := "".join(linecache.getlines(file)))}


def by_value(compiled: Any, function: Any) -> tuple[Any, ...] | None:
    """A reduction that carries `function` with its source. None unless something has loaded cloudpickle."""
    cloudpickle: Any = sys.modules.get("cloudpickle")
    if cloudpickle is None:
        return None

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if type(value) is CodeType:  # cloudpickle would drop its file name, by which we find its source
                return marshal.loads, (marshal.dumps(value, 2),)  # later versions vary from dump to dump
            if type(value) is type(compiled):
                return value.from_parts()
            if is_library(type(value).__module__) and getattr(value, "__module__", None) == "__main__":
                return object.__new__, (type(value),), vars(value)  # one of our decorators
            return super().reducer_override(value)

    try:
        Pickler(payload := io.BytesIO()).dump((compiled, _sources(function)))
    except (pickle.PicklingError, TypeError):
        return None  # it uses something like a lock; a process that has the same script can still find it
    return _received, (payload.getvalue(),)


@functools.lru_cache(maxsize=32)
def _received(payload: bytes) -> Any:
    """Cached, because each load makes new code objects and globals, which would be compiled anew."""
    compiled, sources = pickle.loads(payload)
    for file, text in sources.items():
        RECEIVED.setdefault(file, {})[text] = None
    return compiled
