"""Makes calls that write the same object take turns.

A call reads an object when it starts and writes all of it back when it ends, so of two at once, one's writes
would be lost.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_changed = threading.Condition()
_writers: dict[int, int] = {}  # the thread that has each object, by its id


def _key(written: Any) -> int:
    while isinstance(written, np.ndarray) and written.base is not None:
        written = written.base
    return id(written)


def not_yet_held(*written: Any) -> set[int]:
    if threading.active_count() == 1:
        return set()
    return {key for key in map(_key, written) if _writers.get(key) != threading.get_ident()}


def holding(keys: set[int], call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with _changed:
        _changed.wait_for(lambda: keys.isdisjoint(_writers))
        _writers.update(dict.fromkeys(keys, threading.get_ident()))
    try:
        return call(*args, **kwargs)
    finally:
        with _changed:
            for key in keys:
                _writers.pop(key, None)
            _changed.notify_all()


def _forget() -> None:
    """In a forked child, the other threads are gone."""
    global _changed
    _changed = threading.Condition()
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
