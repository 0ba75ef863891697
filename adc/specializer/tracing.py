"""Functions whose source Python has not kept, such as those typed at the prompt.

Python itself runs their code, on proxies of abstract values, so their loops unroll and they cannot branch
on the data. Their globals and cells are the machine's, so nothing goes stale. The lists, dicts, sets and
cells that Python makes along the way are mirrored in the heap from when the machine first sees them.
"""

from __future__ import annotations

import inspect
import itertools
import operator
import re
import sys
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from types import BuiltinMethodType, CellType, CodeType, FunctionType
from typing import Any, NoReturn

from adc.errors import Span
from adc.frontend.source import nested_codes, outline_of
from adc.ir.builder import cursor
from adc.ir.nodes import Const
from adc.specializer import (
    calls,
    exceptions,
    expressions,
    knowledge,
    objects,
    paths,
    quote,
    registry,
    tables,
)
from adc.specializer.heap import Box, FixedList, GrowableList
from adc.specializer.limits import MOST_UNROLLED
from adc.specializer.machine import Machine
from adc.specializer.proxies import Proxy, held_by, instructions, is_iterator
from adc.specializer.values import (
    UNBOUND,
    Array,
    Cell,
    Choice,
    Function,
    Marker,
    Namespace,
    Opaque,
    Ref,
    Scalar,
    Value,
    scalar,
)

_REMEDY = "Put the function in a file."
_MOST_OPERATIONS = 100_000
_AS_THEY_ARE = (bool, int, float, str, bytes, range, type(None), type(...), type(NotImplemented), Marker)
_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
# Made of private-use characters alone, so that a piece of one cannot pass for text.
_PLACEHOLDER, _PIECE = re.compile("\U000f0000(.)\U000f0001"), re.compile("[\U000f0000-\U000fffff]")
_FIRST_TEXT = 0xF0002
_READS_TEXT = frozenset(name for name in vars(str) if name not in ("format", "join") and name[0] != "_")
_LOOKS_INSIDE = "it looks into text that is made from a run-time number"
# Proxies would go through these without a word, and take the wrong way.
_UNTRACEABLE = {
    "PUSH_EXC_INFO": "a `try` statement",
    "DELETE_GLOBAL": "`del` of a global",
    "LOAD_BUILD_CLASS": "a `class` statement",
    **dict.fromkeys(("MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"), "this `match` statement"),
}


class _Escape(BaseException):
    """Carries one of the compiler's own errors out through the traced code."""


@dataclass(eq=False)
class _Mirror:
    """An object of Python's and its twin in the heap, with what each held when they last agreed."""

    native: Any
    ref: Ref
    items: Sequence[Any] = ()
    content: Any = None
    control: list[Any] = field(default_factory=list)  # has as many references as a `native` no longer in use


def _items(native: Any) -> list[Any]:
    if type(native) is CellType:
        try:
            return [native.cell_contents]
        except ValueError:
            return []
    return [*native, *native.values()] if type(native) is dict else list(native)


class _Globals(dict[str, Any]):
    """Python reads globals through `__getitem__`, but stores straight into the dict."""

    def __init__(self, tracer: Tracer, namespace: Namespace):
        self.tracer, self.namespace = tracer, namespace
        super().__init__(__builtins__={"__import__": self._import})

    def __getitem__(self, name: str) -> Any:
        return self.tracer.do(lambda m: expressions.load_global(m, self.namespace, name))

    def _import(self, name: str, names: Any, variables: Any, wanted: Any, level: int) -> Any:
        module = __import__(name, self.namespace.names, None, wanted, level)
        registry.load_deferred()
        return self.tracer.wrap(module)

    def commit(self) -> None:
        m = self.tracer.m
        for name in [name for name in self if name != "__builtins__"]:
            m.store(m.outside.variable(self.namespace.names, name), Box(self.tracer.lower(self.pop(name))))


class Tracer:
    """One run of Python's. `wrap` gives what it sees of an abstract value, and `lower` goes back."""

    def __init__(self, m: Machine):
        self.m, self._held = m, len(m.held)
        self._proxies: weakref.WeakValueDictionary[Hashable, Proxy] = weakref.WeakValueDictionary()
        self._mirrors: dict[int, _Mirror] = {}  # by the id of Python's object
        self._twins: dict[Ref, _Mirror] = {}
        self._functions: dict[int, tuple[FunctionType, Function]] = {}  # by the id of either
        self._globals: dict[Namespace, _Globals] = {}
        self._texts: list[Value] = []
        self._unused_texts: set[int] = set()  # if the machine never gets one back, Python has looked into it
        self._reads_text = False
        self._tested_by_identity: set[type] = set()
        self._operations = 0

    def refuse(self, problem: str) -> NoReturn:
        name = cursor.span.function if cursor.span else "this function"
        raise _Escape(self.m.error(f"Python has not kept the source of `{name}`, and {problem}", _REMEDY))

    def known(self, number: Value, what: str) -> Any:
        if type(number) is not Scalar:
            return number
        if isinstance(number.atom, Const):
            return number.atom.value
        knowledge.try_to_know(self.m, [number.atom], MOST_UNROLLED)
        self.refuse(f"{what} depends on the data")

    def is_traced(self, value: Value) -> bool:
        return type(value) is Function and not value.definition.has_source

    def do(self, operation: Callable[..., Value], *natives: Any) -> Any:
        """`operation(machine, *values)`, for the traced code."""
        self._point_at_caller()
        self._operations += 1
        if self._operations > _MOST_OPERATIONS:
            self.refuse(f"its loops unroll to more than {_MOST_OPERATIONS:,} operations")
        try:
            values = self.lower(natives)
            self._send()
            self.m.held[self._held :] = [
                *values,
                *self._twins,
                *[held_by(proxy)[1] for proxy in self._proxies.values()],
                *[function for _, function in self._functions.values()],
            ]
            result = operation(self.m, *values)
            self._receive()
            return self.wrap(result)
        except Exception as error:
            raise _Escape(error) from None

    def call(self, function: Proxy, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        given = [*args, *kwargs.values()]
        lazy = [k for k, each in enumerate(given) if is_iterator(each)]
        for k in lazy:
            given[k] = list(itertools.islice(given[k], MOST_UNROLLED + 1))
            if len(given[k]) > MOST_UNROLLED:
                self.refuse(f"this iterator has more than {MOST_UNROLLED:,} items")

        def run(m: Machine, callee: Value, *values: Value) -> Value:
            # The library reads an iterator to its end. Other code may stop early, and that would be lost.
            watched = [] if registry.implementation(callee) else lazy
            values = tuple(calls.call(m, iter, v) if k in watched else v for k, v in enumerate(values))
            result = calls.apply(m, callee, values[: len(args)], dict(zip(kwargs, values[len(args) :])))
            if any(m.load(values[k]).progress is not None for k in watched):
                self.refuse("this call does not use up the iterator that it is given")
            return result

        return self.do(run, function, *given)

    def placeholder(self, text: Proxy) -> str:
        """Stands in a real string for text that is only made at run time."""
        if self._reads_text:
            self.refuse(_LOOKS_INSIDE)
        self._unused_texts.add(len(self._texts))
        self._texts.append(held_by(text)[1])
        return f"\U000f0000{chr(_FIRST_TEXT + len(self._texts) - 1)}\U000f0001"

    def _text(self, native: str) -> Value:
        pieces = _PLACEHOLDER.split(native)
        if any(map(_PIECE.search, pieces[::2])):
            self.refuse(_LOOKS_INSIDE)
        numbers = [ord(each) - _FIRST_TEXT for each in pieces[1::2]]
        self._unused_texts.difference_update(numbers)
        pieces[1::2] = [self._texts[number] for number in numbers]
        return quote.formatted(self.m, "{}" * len(pieces), *pieces)

    def _point_at_caller(self) -> None:
        frame: Any = sys._getframe(2)
        while frame and type(frame.f_globals) is not _Globals:
            frame = frame.f_back
        if frame and frame.f_globals.tracer is self:
            cursor.span = Span(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)

    def wrap(self, value: Value) -> Any:
        if type(value) is Choice:
            return self.wrap(value.options[self.known(scalar(value.tag), "what kind of value this is")])
        if type(value) in _AS_THEY_ARE or isinstance(value, type) and issubclass(value, BaseException):
            return value
        if type(value) is tuple:
            return tuple(map(self.wrap, value))
        if self.is_traced(value):
            return self._native_function(value)
        if type(value) in (Scalar, Opaque) and (self.m.class_of(value) or object) in self._tested_by_identity:
            self.refuse("it uses `is` where a value depends on the data")
        if type(value) is Scalar:
            return Proxy(self, value)
        if type(value) is Ref and value in self._twins:
            return self._twins[value].native
        whole = value.buffer if type(value) is Array and not value.view else value
        return self._proxies.setdefault(whole if type(whole) is Ref else id(value), Proxy(self, value))

    def lower(self, native: Any) -> Value:
        cls = type(native)
        if cls is Proxy:
            return held_by(native)[1]
        if cls is tuple:
            return tuple(map(self.lower, native))
        if cls is slice:
            return slice(*self.lower((native.start, native.stop, native.step)))
        if cls is str and self._texts and _PIECE.search(native):
            return self._text(native)
        if cls in (list, dict, set, CellType):
            return (self._mirrors.get(id(native)) or self._mirror_in_heap(native)).ref
        if cls in _DICT_VIEWS:
            return self.lower(list(native))
        if cls is FunctionType and type(native.__globals__) is _Globals:
            return self._functions[id(native)][1] if id(native) in self._functions else self._outline(native)
        if cls is BuiltinMethodType and type(native.__self__) in (list, dict, set, tuple, str):
            return objects.get_attribute(self.m, self.lower(native.__self__), native.__name__)
        if is_iterator(native):
            self.refuse("an iterator leaves it unfinished")
        return native if callable(native) else self.m.outside.take(native, None)

    def _mirror(self, native: Any, ref: Ref) -> _Mirror:
        mirror = self._mirrors[id(native)] = self._twins[ref] = _Mirror(native, ref)
        return mirror

    def _mirror_in_heap(self, native: Any) -> _Mirror:
        mirror = self._mirror(
            native, self.m.allocate(Box(UNBOUND), Cell if type(native) is CellType else Ref)
        )
        self._copy_to_heap(mirror)
        return mirror

    def _copy_to_heap(self, mirror: _Mirror) -> None:
        cls, mirror.items = type(mirror.native), _items(mirror.native)
        values = self.lower(tuple(mirror.items))
        if cls is CellType:
            mirror.content = Box(values[0] if values else UNBOUND)
        elif cls is list:
            mirror.content = FixedList(values)
        else:
            count = len(mirror.native)
            mirror.content = tables.of(self.m, cls, itertools.zip_longest(values[:count], values[count:]))
        self.m.store(mirror.ref, mirror.content)

    def _copy_from_heap(self, mirror: _Mirror) -> None:
        native, content = mirror.native, self.m.load(mirror.ref)
        mirror.content = content
        if type(content) is GrowableList:
            count = self.known(calls.call(self.m, len, mirror.ref), "the length of this list")
            native[:] = [self.wrap(calls.call(self.m, operator.getitem, mirror.ref, k)) for k in range(count)]
        elif type(content) is FixedList:
            native[:] = self.wrap(content.items)
        elif type(content) is not Box:
            entries = dict(self.wrap(tuple(content.entries.values())))
            if list(native) != list(entries):  # clearing would upset a loop over it
                native.clear()
            native.update(entries)
        elif content.value is not UNBOUND:
            native.cell_contents = self.wrap(content.value)
        mirror.items = _items(native)

    def _send(self) -> None:
        """Bring the heap up to date with what Python has done."""
        for names in list(self._globals.values()):
            names.commit()
        for mirror in list(self._mirrors.values()):
            items = _items(mirror.native)
            if len(items) != len(mirror.items) or not all(map(operator.is_, items, mirror.items)):
                self._copy_to_heap(mirror)

    def _receive(self) -> None:
        for mirror in list(self._mirrors.values()):
            if sys.getrefcount(mirror.native) == sys.getrefcount(mirror.control):
                del self._mirrors[id(mirror.native)], self._twins[mirror.ref]
            elif self.m.load(mirror.ref) is not mirror.content:
                self._copy_from_heap(mirror)

    def _outline(self, native: FunctionType) -> Function:
        """A function that the traced code has defined."""
        code, definition = native.__code__, outline_of(native.__code__)
        cells = dict(zip(code.co_freevars, native.__closure__ or ()))
        defaults = [*zip(definition.positional[::-1], (native.__defaults__ or ())[::-1])][::-1]
        defaults += (native.__kwdefaults__ or {}).items()
        captured = tuple(self.lower(cells[name]) for name in definition.free)
        return Function(definition, native.__globals__.namespace, captured, self.lower(tuple(defaults)))  # type: ignore[attr-defined]

    def _native_function(self, function: Function) -> FunctionType:
        if id(function) in self._functions:
            return self._functions[id(function)][0]
        definition, code = function.definition, function.definition.code
        assert code
        self._inspect(code)
        refs = [function.captured[definition.free.index(name)] for name in code.co_freevars]
        new = [self._mirror(CellType(), ref) for ref in refs if ref not in self._twins]
        names = self._globals.setdefault(function.namespace, _Globals(self, function.namespace))
        native = FunctionType(code, names, closure=tuple(self._twins[ref].native for ref in refs))
        self._functions[id(function)] = self._functions[id(native)] = native, function
        for mirror in new:
            self._copy_from_heap(mirror)
        defaults = {name: self.wrap(calls.default_value(self.m, each)) for name, each in function.defaults}
        native.__defaults__ = tuple(defaults.pop(name) for name in definition.positional if name in defaults)
        native.__kwdefaults__ = defaults
        return native

    def _inspect(self, code: CodeType) -> None:
        for each in (code, *nested_codes(code)):
            for this, following in itertools.pairwise(instructions(each).values()):
                is_text = this.opname == "LOAD_CONST" and type(this.argval) is str
                self._reads_text |= is_text and following.opname in ("COMPARE_OP", "CONTAINS_OP")
                self._reads_text |= this.opname in ("LOAD_METHOD", "LOAD_ATTR") and this.argval in _READS_TEXT
                if this.opname in _UNTRACEABLE and following.opname != "WITH_EXCEPT_START":
                    line = following.positions and following.positions.lineno or each.co_firstlineno
                    cursor.span = Span(each.co_filename, line, each.co_name)
                    self.refuse(f"{_UNTRACEABLE[this.opname]} needs it")
                if following.opname == "IS_OP" and type(this.argval) is bool:
                    self._tested_by_identity.add(bool)
                if this.opname == "IS_OP" or this.opname.endswith("_NONE"):
                    self._tested_by_identity.add(object)

    def run(self, function: Function, variables: dict[str, Value]) -> Value:
        native = self._native_function(function)
        arguments = {name: self.wrap(value) for name, value in variables.items()}
        bound = inspect.BoundArguments(inspect.signature(native), arguments)  # type: ignore[arg-type]
        try:
            result = native(*bound.args, **bound.kwargs)
        except Exception as error:
            self._raise(error)
        value = self.lower(result)
        self._send()
        if self._unused_texts:
            self.refuse(_LOOKS_INSIDE)
        if any(vars(native) for native, _ in self._functions.values()):
            self.refuse("it sets an attribute of a function")
        return value

    def _raise(self, error: Exception) -> NoReturn:
        """Python has raised this whatever the data, so the compiled code does too."""
        if isinstance(error, TypeError | AttributeError) and re.search("Proxy|'function' object", str(error)):
            self.refuse(f"it cannot be followed without: {error}")
        args = self.lower(error.args)
        self._send()
        exceptions.fail(self.m, type(error), *args)


def run(m: Machine, function: Function, variables: dict[str, Value]) -> NoReturn:
    """In place of the function's statements."""
    definition = function.definition
    m.node, cursor.span = definition.node, Span(definition.file, definition.node.lineno, definition.name)
    try:
        value = Tracer(m).run(function, variables)
    except _Escape as escape:
        raise escape.args[0] from None
    paths.park(m, m.frame.returns, value)
