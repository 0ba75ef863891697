"""Chooses how one operation is written."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from adc.backends.python import domains, helpers, slices
from adc.backends.python.algebra import WHERE_ABOVE
from adc.backends.python.facts import PYTHON_DTYPES, Facts, is_chain_product, shrinks
from adc.backends.python.idioms import idiom_for
from adc.backends.python.ranges import Ranges
from adc.backends.python.rewrites import OPERATORS
from adc.backends.python.syntax import Expr, Global, Term, holes, term
from adc.ir.nodes import ONE, ZERO, Atom, Const, Op
from adc.ir.types import BOOL, FLOAT, INT, OBJECT
from adc.primitives import arithmetic, arrays, lists, reductions
from adc.primitives.arithmetic import operands_of

_NEVER_RAISING = {arithmetic.DIV: helpers.divide, arithmetic.POW: helpers.power}


def _seldom_stretches(array: Atom, shape: Sequence[Atom]) -> bool:
    """Whether it has this shape unless a length turns out to be 1. `np.broadcast_to` is slow even then."""
    return len(array.shape) == len(shape) and all(m != ONE or n == ONE for m, n in zip(array.shape, shape))


def _never_repeat(indices: Sequence[Atom]) -> bool:
    """As in `a[np.arange(n), labels]`, so that the slow `np.add.at` is not needed."""
    counters = (index for index in indices if operands_of(index, arrays.IOTA))
    return any(all(index.shape in ((), counter.shape) for index in indices) for counter in counters)


class Care(enum.Enum):
    """Which products of the chain rule are guarded, so that an exact zero wins."""

    NONE = enum.auto()  # and arithmetic may raise: whatever goes wrong, the call is run again with ALL
    NEEDED = enum.auto()  # those that `ranges` finds at risk, as in a file
    ALL = enum.auto()


class Speller:
    def __init__(self, facts: Facts, ranges: Ranges, care: Care):
        self.facts, self.ranges, self.care = facts, ranges, care
        self.may_raise = False  # whether it has chosen a spelling that raises where NumPy's would not
        self.uses_numpy = facts.has_numpy_values
        self._guards = False
        implicit = {check: op for check, op in facts.implicit.items() if self._does_raise(op)}
        self._checking = {*facts.checking, *implicit.values()}
        self.unwritten = set(implicit)  # checks that need no statement
        if care is Care.NEEDED:  # a file has Python's ints, which do not overflow
            self.unwritten.update(filter(facts.limits_a_python_int, facts.ops), ranges.idle)

    @property
    def quiet(self) -> bool:
        """Whether NumPy's warnings are off. A file keeps them if it can only warn as the original does."""
        whole = (op for op in self.facts.ops if op.outs and op.outs[0].type.is_int)
        odd_ints = (op.prim in (*domains.DIVISIONS, arithmetic.CAST) or self.facts.wraps(op) for op in whole)
        return self.uses_numpy and (
            self.care is not Care.NEEDED or self._guards or self.ranges.any_singular() or any(odd_ints)
        )

    def _does_raise(self, op: Op) -> bool:
        """Operators raise only on Python's own numbers."""
        is_operator = (
            op.prim in domains.DIVISIONS or op.prim is arithmetic.POW and domains.has_whole_exponent(op)
        )
        if not op.outs[0].type.is_scalar or not is_operator:
            return True
        return self._on_python_numbers(op)

    def _on_python_numbers(self, op: Op) -> bool:
        operands = zip(op.args, self.ranges.operands[op])
        return not any(known.numpy or atom in self.facts.numpy_ints for atom, known in operands)

    def goes_first(self, op: Op) -> bool:
        """A logarithm's own error has to come before that of a division by its operand."""
        if op.prim not in domains.LOGARITHMS or op not in self._checking:
            return False
        return any(getattr(user, "prim", None) is arithmetic.DIV for user in self.facts.users[op.args[0]])

    def spell(self, op: Op, value_of: Callable[[Atom], Expr]) -> Term:
        spelled = self._spell(op, value_of)
        return replace(spelled, checks=True) if op in self._checking else spelled

    def _spell(self, op: Op, value_of: Callable[[Atom], Expr]) -> Term:
        if idiom := idiom_for(op):
            self.uses_numpy |= "np." in idiom.text
            return term(idiom.text, value_of(idiom.operand), kind=idiom.kind, type=op.outs[0].type)
        atoms = self._operands(op)
        type = op.outs[0].type if len(op.outs) == 1 else OBJECT
        if helper := self._helper(op):
            kind = helper.__name__ if self.care is Care.NEEDED else ""
            return term(
                f"{{0}}({holes(len(atoms), 1)})", Global(helper), *map(value_of, atoms), kind=kind, type=type
            )
        if op.prim is arrays.BROADCAST and _seldom_stretches(atoms[0], atoms[1:]):
            text = f"{{0}}({{1}}, ({holes(len(atoms) - 1, 2)},))"
            return term(text, Global(helpers.stretch), *map(value_of, atoms), type=type)
        if op.prim.helper:
            self._guards |= op.prim is WHERE_ABOVE
            text = op.prim.spelling(op.args, op.attrs)
            return term(text, *map(value_of, atoms), Global(op.prim.helper), type=type)
        text = self._scalar(op, atoms) or self._structural(op, atoms) or op.prim.spelling(op.args, op.attrs)
        self.uses_numpy |= "np." in text or "scipy." in text
        # Rewrites take an operator's kind to mean its usual spelling.
        kind = "" if "np." in text else "invert" if text == "~{0}" else op.prim.name
        return term(text, *map(value_of, atoms), kind=kind, type=type)

    def _operands(self, op: Op) -> list[Atom]:
        """Indices as the user wrote them, and no conversion that the arithmetic makes anyway."""
        unwrapped = self.facts.unwrapped.get(op, {})
        atoms = [unwrapped.get(k, arg) for k, arg in enumerate(op.args)]
        is_power = op.prim is arithmetic.POW and op.outs[0].type == FLOAT
        if is_power or op.prim.name in OPERATORS and op.outs[0].type.dtype == "float64":
            for k in (1,) if is_power else (1, 0):
                (whole,) = operands_of(atoms[k], arithmetic.CAST) or atoms[k : k + 1]
                if whole.type.ndim:  # two int arrays must not meet among the factors of one guard
                    converts = whole.type.dtype == "bool" or whole.type.is_int and not self._helper(op)
                else:
                    converts = whole.type == INT and whole not in self.facts.numpy_ints
                if converts:
                    atoms[k] = whole
                    break
        return atoms

    def _helper(self, op: Op) -> Callable[..., Any] | None:
        on_floats = [out.type for out in op.outs] == [FLOAT]
        if is_chain_product(op) and self.care is not Care.NONE:
            if self.care is Care.ALL or self.ranges.needs_guard(op):
                self._guards = True
                if op.prim is arithmetic.SCALE:
                    return helpers.times if on_floats else helpers.array_times
                return helpers.matrix_times
        if op.prim in _NEVER_RAISING and on_floats and self.care is not Care.NONE and self._may_raise(op):
            return _NEVER_RAISING[op.prim]
        if op.prim is arithmetic.BROADCAST_EXTENT and op in self._checking:
            return helpers.broadcast_length
        return helpers.sign if op.prim is arithmetic.SIGN and on_floats else None

    def _may_raise(self, op: Op) -> bool:
        """Whether its Python spelling may raise where the user's program does not."""
        if op.prim in domains.DIVISIONS and not all(each.python for each in self.ranges.operands[op]):
            self.may_raise |= self.care is Care.NONE  # there, `math` stands in for NumPy's functions
            return False
        return op not in self.ranges.in_domain

    def _unless_it_raises(self, text: str, may_raise: bool) -> str | None:
        if may_raise and self.care is not Care.NONE:
            return None
        self.may_raise |= may_raise
        return text

    def _scalar(self, op: Op, atoms: list[Atom]) -> str | None:
        prim, name = op.prim, op.prim.name
        if prim is arithmetic.SCALE:
            return "{0} * {1}"
        if not all(a.type.is_scalar and a.type.dtype in PYTHON_DTYPES for a in (*atoms, *op.outs)):
            return None
        if self.facts.wraps(op):
            return f"np.int64({{0}}) {OPERATORS[name]} {{1}}"
        if name.endswith("_overflows"):
            a, b = (f"int({{{k}}})" if atoms[k] in self.facts.numpy_ints else f"{{{k}}}" for k in range(2))
            return f"not -2**63 <= {a} {OPERATORS[name[:3]]} {b} < 2**63"
        if name in ("and", "or") and atoms[0].type == BOOL:
            return f"{{0}} {name} {{1}}"
        if prim is arithmetic.POW and atoms[0].type == FLOAT:
            return self._power(op)
        if prim is arithmetic.CAST and (atoms[0].type, op.outs[0].type) == (FLOAT, INT):
            return self._truncation(op, atoms)
        if prim in (arithmetic.MAXIMUM, arithmetic.MINIMUM):
            # The builtins keep a NaN that comes first.
            for k, limit in enumerate(atoms):
                if isinstance(limit, Const) and not math.isnan(limit.value):
                    return f"{name[:3]}({{{1 - k}}}, {{{k}}})"
        return self._unless_it_raises(prim.scalar, self._may_raise(op)) if prim.scalar else None

    def _power(self, op: Op) -> str | None:
        base, exponent = self.ranges.operands[op]
        is_whole = domains.has_whole_exponent(op) or exponent.low == exponent.high and exponent.low % 1 == 0
        is_real = base.low >= 0 or is_whole
        text = "{0} ** {1}" if is_real and self._on_python_numbers(op) else "math.pow({0}, {1})"
        return self._unless_it_raises(text, self._may_raise(op))

    def _truncation(self, op: Op, atoms: list[Atom]) -> str | None:
        if not self._unless_it_raises("int({0})", op not in self.ranges.in_domain):
            return None
        made_by = getattr(atoms[0], "op", None)
        if made_by and made_by.prim.name in ("floor", "ceil", "trunc"):
            atoms[0] = made_by.args[0]
            return f"math.{made_by.prim.name}({{0}})"
        return "int({0})"

    def _structural(self, op: Op, atoms: list[Atom]) -> str | None:
        prim = op.prim
        if prim in (arrays.INDEX, arrays.UPDATE, arrays.ADD_AT):
            store = {arrays.UPDATE: " = {1}", arrays.ADD_AT: " += {1}"}.get(prim, "")
            return slices.Subscript(op, atoms).spelling() + store
        if prim is arrays.SCATTER_ADD and _never_repeat(atoms[2:]):
            return f"{{0}}[{holes(len(atoms) - 2, 2)}] += {{1}}"
        if prim is arrays.RESHAPE:
            return slices.reshape_spelling(atoms[0], atoms[1:])
        if prim is reductions.CUMSUM and atoms[0].type.ndim == 1:
            return "{0}.cumsum()"
        if prim is lists.LIST_ZEROS and atoms[0] == ZERO:
            return "[]"
        if prim is lists.LIST_ADD and not atoms[0].type.ndim:
            return "{0}[{2}] += {1}"
        if prim is lists.LIST_RESIZE and shrinks(op):
            return "del {0}[{1}:]"
        if prim is lists.LIST_GET and atoms[0].type.ndim and atoms[0] in self.facts.sparse_lists:
            return f"np.broadcast_to({{0}}[{{1}}], ({holes(len(atoms) - 2, 2)},))"
        return None
