"""Python's builtins and standard library."""

from adc.library.python import (  # noqa: F401
    builtins,
    caches,
    collections,
    contexts,
    copy,
    dicts,
    enums,
    functools,
    integers,
    iterators,
    itertools,
    math,
    open_tables,
    records,
    sequences,
    sets,
    sorting,
    system,
    views,
)
