"""Context managers: `contextlib`, and `warnings.catch_warnings`."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from adc.library.python.decorators import decorated, imports_wrappers_of
from adc.library.python.generators import resumed
from adc.library.python.iterators import END
from adc.specializer import host
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports, intrinsic, member
from adc.specializer.values import Partial, Value


class _GeneratorContext:
    def __init__(self, function: Any, /, *args: Any, **kwargs: Any):
        self.generator = function(*args, **kwargs)

    def __enter__(self) -> Any:
        value = next(self.generator, END)
        if value is END:
            raise RuntimeError("generator didn't yield")
        return value

    def __exit__(self, cls: Any, exception: Any, traceback: Any) -> bool:
        if resumed(self.generator, exception) is not END:
            raise RuntimeError("generator didn't stop")
        return True  # an exception that the generator did not handle has already come out of it


def _open(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _GeneratorContext(function, *args, **kwargs)


@implements(contextlib.contextmanager)
def _context_manager(func: Any) -> Any:
    return decorated(_open, func)


@imports_wrappers_of(contextlib.contextmanager)
def _import_context_manager(m: Machine, value: Any, read: Any) -> Value:
    return decorated.run(m, _open, read("__wrapped__"))


@implements(contextlib.nullcontext)
class _NullContext:
    does_nothing_on_exit = True
    stands_for = export = contextlib.nullcontext

    def __init__(self, enter_result: Any = None):
        self.enter_result = enter_result

    def __enter__(self) -> Any:
        return self.enter_result

    def __exit__(self, *details: Any) -> None:
        pass


@imports(contextlib.nullcontext)
def _import_null_context(m: Machine, value: Any, read: Any) -> Value:
    return read.stand_in(_NullContext, lambda: {"enter_result": read("enter_result")})


@implements(contextlib.suppress)
class _Suppress:
    def __init__(self, *exceptions: Any):
        self.exceptions = exceptions

    def __enter__(self) -> None:
        pass

    def __exit__(self, cls: Any, exception: Any, traceback: Any) -> bool:
        return isinstance(exception, self.exceptions)


@imports(contextlib.suppress)
def _import_suppress(m: Machine, value: Any, read: Any) -> Value:
    return read.stand_in(_Suppress, lambda: {"exceptions": read("_exceptions")})


@implements(contextlib.closing)
class _Closing:
    def __init__(self, thing: Any):
        self.thing = thing

    def __enter__(self) -> Any:
        return self.thing

    def __exit__(self, *details: Any) -> None:
        self.thing.close()


@member(warnings.catch_warnings, "__exit__")
@intrinsic
def _restore_filters(m: Machine, manager: Value, *details: Value) -> None:
    """It is made and entered by Python. Here it is known not to swallow an exception."""
    host.call(m, Partial(host.call_method, (manager, "__exit__")), (None, None, None), {})
