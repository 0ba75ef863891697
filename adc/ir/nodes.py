"""The IR: typed, first-order SSA with structured regions and value semantics."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adc.errors import Span
from adc.ir.types import BOOL, INT, Type

PRIMITIVES: dict[str, Primitive] = {}
SERIALS = itertools.count()  # of variables, in the order in which they are made


def _operator(name: str, reflected: bool = False) -> Callable[[Any, Any], Atom]:
    if reflected:
        return lambda self, other: PRIMITIVES[name](other, self)
    return lambda self, other: PRIMITIVES[name](self, other)


class Atom:
    """An operand. Arithmetic on atoms emits operations into the current block; `==` does not."""

    __slots__ = ("type", "shape")
    type: Type
    shape: tuple[Atom, ...]

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __floordiv__, __mod__ = _operator("floordiv"), _operator("mod")
    __and__, __or__ = _operator("and"), _operator("or")
    __lt__, __gt__ = _operator("lt"), _operator("lt", True)
    __le__, __ge__ = _operator("le"), _operator("le", True)

    def __neg__(self) -> Atom:
        return PRIMITIVES["neg"](self)

    def __invert__(self) -> Atom:
        return PRIMITIVES["not"](self)


class Var(Atom):
    """The result of an operation, or a parameter of a block.

    `shape` is worked out by the builder. It may name `dim` operations that pruning has since
    removed, so a pass asks for the shapes of the values it has emitted, not of those it reads.
    """

    __slots__ = ("name", "op", "block", "varying", "form", "bounds", "serial")

    def __init__(self, type: Type, name: str = "", block: Block | None = None):
        self.type, self.name, self.block = type, name, block
        self.shape = ()
        self.op: Op | None = None
        # For a parameter of a loop or recursion: the axes that may differ from the initial value's.
        self.varying: tuple[int, ...] = ()
        # For an int: see `integers`.
        self.form: Any = None
        self.bounds: tuple[tuple[Any, ...], tuple[Any, ...]] = ((), ())
        self.serial = next(SERIALS)

    def __repr__(self) -> str:
        return f"%{self.name}{self.serial}"


class Const(Atom):
    """A Python bool, int or float, or a NumPy array that is never written."""

    __slots__ = ("value", "_key")
    value: Any

    def __init__(self, value: Any, type: Type):
        self.type = type
        if type.ndim:
            self.value = np.array(value, type.dtype, order="C")
            self.shape = tuple(Const(n, INT) for n in self.value.shape)
            self._key: Any = (type, self.value.shape, self.value.tobytes())
            return
        if type.is_float:
            self.value = float(value if type.dtype == "float64" else np.float32(value))
        else:
            self.value = bool(value) if type == BOOL else int(value)
        self.shape = ()
        self._key = (type, self.value.hex() if type.is_float else self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Const and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return repr(self.value.tolist() if self.type.ndim else self.value)


TRUE, FALSE = Const(True, BOOL), Const(False, BOOL)
ZERO, ONE = Const(0, INT), Const(1, INT)


def const(value: Any) -> Const:
    """A Python or NumPy value as an atom of its own type."""
    array = np.asarray(value)
    return Const(value, Type(array.dtype.name, array.ndim))


def is_const(atom: Atom, value: float) -> bool:
    return isinstance(atom, Const) and not atom.type.ndim and atom.value == value


def static_shape(atom: Atom) -> tuple[int, ...] | None:
    extents = tuple(n.value for n in atom.shape if isinstance(n, Const))
    return extents if len(extents) == len(atom.shape) else None


# The type of a result and its extents, with None for one that is only known once it is computed.
Inferred = tuple[Type, Sequence[Atom | None]]


@dataclass(eq=False, repr=False)
class Primitive:
    """One kind of operation, and everything the compiler knows about it. Calling it emits one.

    Rules take the operands by position and the attributes by keyword.
    """

    name: str
    infer: Callable[..., Inferred | list[Inferred]] | None = None  # a list for any number of results
    # Source over `np`, `math` and `scipy`, with {0}, {1}... for operands. It never raises unless
    # `effect` is set. With `consumes` it is a statement that changes {0}; otherwise an expression.
    python: str | Callable[..., str] = ""
    # Faster source for bool, int64 and float64 scalars. It may raise where `python` gives inf or NaN.
    scalar: str = ""
    # A function that `python` calls through the hole after the operands'. Generated files get its source.
    helper: Callable[..., Any] | None = None
    simplify: Callable[..., Atom | None] | None = None
    # New attributes, given for each result 0 if it is unused, 2 if arithmetic takes the whole of it, else 1.
    pruned: Callable[..., dict[str, Any]] | None = None
    bounds: Callable[..., tuple[Sequence[Any], Sequence[Any]]] | None = None  # of an int result

    # A differentiable primitive has `partials`, or `jvp`, or is `linear`.
    partials: Sequence[Callable[..., Any] | None] = ()  # elementwise: (result, *operands) -> slope
    jvp: Callable[..., Any] | None = None  # (results, tangents or None, *operands) -> tangents
    vjp: Callable[..., Any] | None = None  # (result, cotangent) -> operand's, where `jvp` transposes badly
    linear: slice | None = None  # the operands that `transpose` handles; without `jvp`, jointly linear
    transpose: Callable[..., None] | None = None  # (accumulators, *cotangents, *operands)

    elementwise: bool = False  # operands broadcast as in NumPy, and have been checked to
    commutative: bool = False
    costly: bool = False  # worth storing rather than computing twice
    effect: bool = False  # may raise or be observed: it is kept, in order
    consumes: bool = False  # the result is the first operand, changed; back ends do it in place
    view: bool = False  # in NumPy the result shares the first operand's memory

    def __post_init__(self) -> None:
        PRIMITIVES[self.name] = self

    def __call__(self, *args: Any, **attrs: Any) -> Any:
        return builder.emit(self, args, attrs)

    def spelling(self, args: Sequence[Atom], attrs: dict[str, Any]) -> str:
        return self.python if isinstance(self.python, str) else self.python(*args, **attrs)

    def __repr__(self) -> str:
        return self.name


@dataclass(eq=False, slots=True)
class Op:
    prim: Primitive
    args: tuple[Atom, ...]
    attrs: dict[str, Any]
    outs: tuple[Var, ...]
    blocks: tuple[Block, ...] = ()
    span: Span | None = None


class Block:
    """A sequence of operations. It may use any value defined before it in an enclosing block."""

    __slots__ = ("params", "ops", "results", "parent", "memo")

    def __init__(self, parent: Block | None = None):
        self.params: list[Var] = []
        self.ops: list[Op] = []
        self.results: list[Atom] = []
        self.parent = parent
        self.memo: dict[Any, Any] = {}  # what the builder has already computed or learned here

    def walk(self) -> Iterator[Op]:
        """Every operation at any depth, in program order."""
        pending = self.ops[::-1]
        while pending:
            op = pending.pop()
            yield op
            for block in reversed(op.blocks):
                pending += block.ops[::-1]

    def regions(self) -> list[Block]:
        """This block, and every one inside it."""
        return [self, *[inner for op in self.walk() for inner in op.blocks]]

    def within(self, other: Block) -> bool:
        block: Block | None = self
        while block is not None and block is not other:
            block = block.parent
        return block is other


from adc.ir import builder  # noqa: E402  (calling a primitive builds, and the builder makes nodes)
