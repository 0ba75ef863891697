"""What the emitter needs to know about a block as a whole."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator

from adc.backends.python.broadcasts import UNBROADCAST
from adc.backends.python.domains import implicit_checks, meeting_extents
from adc.backends.python.replays import tapes_of
from adc.backends.python.syntax import Memory
from adc.ir import integers
from adc.ir.code import Named
from adc.ir.control import FOREVER, LOOP, REC, RECUR
from adc.ir.flow import handovers, is_control, reachable
from adc.ir.nodes import ZERO, Atom, Block, Const, Op, Var
from adc.ir.types import INT
from adc.primitives import arithmetic, arrays, checks, lists, reductions

PYTHON_DTYPES = ("bool", "int64", "float64", "object")  # whose scalars need no NumPy
IDENTITIES = (arithmetic.SETTLE, arrays.SHAPED, checks.WITHIN)
_WRITABLE_VIEWS = (*IDENTITIES, arrays.INDEX, arrays.RESHAPE, arrays.TRANSPOSE, UNBROADCAST)
_PYTHON_INTS = {"add", "sub", "mul", "neg", "dim", "within", "wrap_index", "maximum", "minimum", "select"}
_PYTHON_INTS |= {"broadcast_extent"}


def is_chain_product(op: Op) -> bool:
    """Whether it matters here that an exact zero wins."""
    if op.prim is arithmetic.SCALE:
        constants = [arg.value for arg in op.args if isinstance(arg, Const) and arg.type.is_scalar]
        return not any(value and math.isfinite(value) for value in constants)
    return op.prim is reductions.MATMUL and op.attrs["chain"]


def _is_observable(op: Op) -> bool:
    """Whether it would matter if an IndexError came after it and not before."""
    is_endless = op.prim is RECUR or op.prim is LOOP and op.args[1] == FOREVER
    has_effect = op.prim.effect and op.prim is not checks.WRAP_INDEX
    return is_endless or has_effect or any(_is_observable(each) for inner in op.blocks for each in inner.ops)


def _cannot_be_repeated(op: Op) -> bool:
    """An error that is more than a call of its class may first make the writes that are due."""
    if op.prim is checks.CHECK:
        return not isinstance(op.attrs["error"].parts[0], Named)
    return bool(op.attrs.get("impure"))


def positions(op: Op) -> Iterator[tuple[int, int]]:
    """(operand number, axis) for each operand that picks single places along an axis of the first."""
    first = 2 if op.prim.consumes else 1
    if op.prim in (arrays.INDEX, arrays.UPDATE, arrays.ADD_AT):
        entries = arrays.window(range(first, len(op.args)), op.attrs["steps"])
        yield from ((start, axis) for axis, (start, _, step) in enumerate(entries) if not step)
    elif op.prim in (arrays.GATHER, arrays.SCATTER, arrays.SCATTER_ADD):
        yield from ((k, k - first) for k in range(first, len(op.args)))
    elif op.prim in (lists.LIST_GET, lists.LIST_SET, lists.LIST_ADD):
        yield first, 0


def shrinks(resize: Op) -> bool:
    return integers.at_most(resize.args[1], resize.args[0].shape[0])


class Facts:
    def __init__(self, block: Block, standalone: bool):
        self.ops = list(block.walk())
        self.blocks = block.regions()
        self.users: dict[Atom, list[Op | Block]] = defaultdict(list)
        for op in self.ops:
            for arg in op.args:
                self.users[arg].append(op)
        for each in self.blocks:
            for result in each.results:
                self.users[result].append(each)

        self.extents = sum(op.prim is arrays.DIM for op in self.ops)
        self.impure = any(map(_cannot_be_repeated, self.ops))
        self.implicit = implicit_checks(self.blocks)
        settles = any(op.prim is arithmetic.SETTLE for op in self.ops)
        self.may_need_care = settles and any(map(is_chain_product, self.ops))
        values = [*block.params, *[atom for op in self.ops for atom in (*op.args, *op.outs)]]
        self.has_numpy_values = any(a.type.ndim or a.type.dtype not in PYTHON_DTYPES for a in values)
        # The int operations that a check keeps from overflowing.
        self.guarded = {
            (op.prim.name.removesuffix("_overflows"), frozenset(op.args))
            for op in self.ops
            if op.prim.name.endswith("_overflows")
        }
        self.memory = self._memories(block)
        self.tapes = tapes_of(block)
        self.numpy_ints = self._numpy_ints()
        self.unwrapped: dict[Op, dict[int, Atom]] = defaultdict(dict)  # Python indices to use as they are
        self.checking: set[Op] = set()  # operations whose own IndexError replaces a `wrap_index`
        self.replaced: set[Op] = set()
        self._unwrap_indices(standalone)

    def _flow(self) -> dict[Atom, list[Atom]]:
        """Where each value is passed on, as itself or changed in place."""
        edges: dict[Atom, list[Atom]] = defaultdict(list)
        for op in self.ops:
            for source, destination in handovers(op):
                edges[source].append(destination)
            if op.prim.consumes or op.prim in IDENTITIES:
                edges[op.args[0]].append(op.outs[0])
        return edges

    def _memories(self, block: Block) -> dict[Atom, Memory]:
        edges = self._flow()
        exposed: set[Atom] = set(block.params)
        for op in self.ops:
            if op.prim.view and op.prim is not lists.LIST_GET:
                edges[op.args[0]].append(op.outs[0])
            atoms = (*op.args, *op.outs)
            if (
                op.prim in (checks.HOST, REC, RECUR)
                or any(atom.type.is_list for atom in atoms)
                and not op.blocks
            ):
                exposed.update(atoms)
            elif op.prim.view and op.prim not in _WRITABLE_VIEWS:
                exposed.update(op.outs)
        both_ways: dict[Atom, list[Atom]] = defaultdict(list)
        for source, destinations in edges.items():
            for destination in destinations:
                if not source.type.is_scalar and not destination.type.is_scalar:
                    both_ways[source].append(destination)
                    both_ways[destination].append(source)
        memory: dict[Atom, Memory] = {}
        for var in (
            *[p for each in self.blocks for p in each.params],
            *[o for op in self.ops for o in op.outs],
        ):
            if not var.type.is_scalar and var not in memory:
                members = reachable([var], both_ways)
                private = exposed.isdisjoint(members) and all(isinstance(atom, Var) for atom in members)
                memory.update(dict.fromkeys(members, Memory(private)))
        return memory

    @functools.cached_property
    def sparse_lists(self) -> set[Atom]:
        """The lists that may hold an element that was never written."""
        edges, sources = self._flow(), []
        for op in self.ops:
            if op.prim is arrays.COPY:
                edges[op.args[0]].append(op.outs[0])
            elif (
                op.prim is lists.LIST_ZEROS
                and op.args[0] != ZERO
                or op.prim is lists.LIST_CLEAR
                or op.prim is lists.LIST_RESIZE
                and not shrinks(op)
            ):
                sources.append(op.outs[0])
        return reachable(sources, edges)

    def _numpy_ints(self) -> set[Atom]:
        """The ints that may be NumPy's at run time, which wrap, and not Python's."""
        edges, sources = self._flow(), []
        for op in self.ops:
            if (
                len(op.outs) == 1
                and op.outs[0].type == INT
                and op.prim.name in _PYTHON_INTS
                and not self.wraps(op)
            ):
                for arg in op.args:
                    edges[arg].append(op.outs[0])
            elif not is_control(op):
                sources += [out for out in op.outs if out.type == INT]
        return reachable(sources, edges)

    def wraps(self, op: Op) -> bool:
        """Whether it is int arithmetic that may wrap around, as a hash does on purpose."""
        name = op.prim.name
        if (
            name not in ("add", "sub", "mul")
            or op.outs[0].type != INT
            or (name, frozenset(op.args)) in self.guarded
        ):
            return False
        a, b = map(integers.magnitude, op.args)
        huge = any(isinstance(arg, Const) and abs(arg.value) > 1 << 30 for arg in op.args)
        if name == "mul":
            # A product of extents is the size of something that exists.
            return a * b == math.inf or (huge and a * b >= 1 << 63)
        return huge and a + b >= 1 << 63

    def limits_a_python_int(self, op: Op) -> bool:
        test = getattr(op.args[0], "op", None) if op.prim is checks.CHECK else None
        return bool(test and test.prim.name.endswith("_overflows") and self.numpy_ints.isdisjoint(test.args))

    def _unwrap_indices(self, standalone: bool) -> None:
        """A file that is given both a bad index and shapes that do not broadcast may report either."""
        for op in self.ops:
            for k, axis in positions(op):
                wrapped = arithmetic.operands_of(op.args[k], checks.WRAP_INDEX)
                if wrapped and wrapped[1] == op.args[0].shape[axis]:
                    self.unwrapped[op][k] = wrapped[0]
        for block in self.blocks:
            waiting: dict[Atom, Op] = {}  # the wraps since the last effect of another kind
            for op in block.ops:
                for k in self.unwrapped.get(op, ()):
                    if wrap := waiting.pop(op.args[k], None):
                        self.replaced.add(wrap)
                        self.checking.add(op)
                if op.prim is checks.WRAP_INDEX:
                    if self._only_indexes(op.outs[0]):
                        waiting[op.outs[0]] = op
                elif waiting and _is_observable(op):
                    if not (standalone and op.prim is checks.CHECK and meeting_extents(op)):
                        waiting.clear()

    def _only_indexes(self, position: Var) -> bool:
        return all(
            isinstance(user, Op)
            and all(k in self.unwrapped.get(user, ()) for k, arg in enumerate(user.args) if arg is position)
            for user in self.users[position]
        )
