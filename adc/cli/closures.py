"""A backpropagator as a Python closure over the values that the forward pass saves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from adc.ir.code import Code
from adc.ir.immutable import immutable
from adc.ir.nodes import Atom, Var
from adc.ir.types import Type
from adc.runtime.compiled import Compiled
from adc.runtime.files import Captured, Request, Unit
from adc.runtime.signatures import Parameter, Slot
from adc.specializer import layouts, trees
from adc.specializer.derivatives import Pullback
from adc.specializer.heap import FixedList, Instance, Table
from adc.specializer.machine import Machine
from adc.specializer.quote import Quoter, with_attributes
from adc.specializer.registry import intrinsic
from adc.specializer.values import Abstract
from adc.transforms import staged


def value_and_closure(f: Callable[..., Any], options: Any, /, *args: Any, **kwargs: Any) -> Any:
    wrt, closure = options
    restricted, chosen = staged.restrict(f, wrt, args, kwargs)
    value, pullback, _ = staged.reverse(restricted, chosen, False)
    return value, closure(pullback)


def _backpropagate(restore: Callable[[], Any], options: Any, cotangent: Any) -> Any:
    return staged.pull(restore(), cotangent)


@immutable
class _Closure(Abstract):
    PARTS = ("saved",)
    factory: str
    saved: tuple[Atom, ...]

    def quoted(self, quoter: Quoter) -> Code:
        return Code.of(f"{self.factory}(", Code.listing(map(quoter.operand, self.saved)), ")")


class Backward:
    """`closure(pullback)`, in the forward function, compiles the backward one into `units`."""

    def __init__(self, factory: str, wrt: list[str]):
        self.factory = factory
        self.doc = (
            f"Maps a cotangent of the value to a tuple with one for {', '.join(f'`{n}`' for n in wrt)}."
        )
        self.closure = intrinsic(self._close_over)
        self.units: list[Unit] = []

    def _close_over(self, m: Machine, pullback: Pullback) -> _Closure:
        saved = list(dict.fromkeys(atom for atom in pullback.residuals if isinstance(atom, Var)))

        def restore(inner: Machine) -> Pullback:
            inputs: dict[Atom, Atom] = {}
            for position, var in enumerate(saved):
                inner.outside.constants[len(inner.outside.operands)] = Captured(position)
                inputs[var] = inner.outside.input(Code.of(""), var.type, var.name)
            return Pullback(pullback.code, tuple(inputs.get(atom, atom) for atom in pullback.residuals))

        cotangent = _example(m, pullback.code.output_tree, iter(pullback.code.output_types))
        slot = Slot(Parameter("value_bar", Parameter.POSITIONAL_OR_KEYWORD), cotangent)
        unit = Request(
            Compiled(_backpropagate, intrinsic(restore)), [slot], "backpropagator", self.doc
        ).compiled()
        unit.interface.factory = self.factory
        self.units[:] = [unit]
        used = [unit.program.constants[k].position for k in unit.interface.captured]
        return _Closure(self.factory, tuple(saved[position] for position in used))


def _example(m: Machine, tree: trees.Tree, types: Iterator[Type]) -> Any:
    """A cotangent of a value with this structure. What has none is `...`."""
    if isinstance(tree, trees.Other):
        return ...
    if isinstance(tree, trees.Real):
        type = next(types)
        return np.ones([2] * type.ndim, type.dtype)[()]
    if isinstance(tree, trees.Columns):
        if not isinstance(tree.layout, layouts.Number):
            raise m.error(
                "a generated backpropagator cannot take a list of records or arrays whose length varies",
                "Return arrays instead.",
            )
        return [1.0] if tree.real[0] and next(types) else ...
    like, parts = tree.like, [_example(m, child, types) for child in tree.children]
    if isinstance(like, Table):
        return dict(zip([key for key, _ in like.entries.values()], parts))
    if isinstance(like, Instance):
        return with_attributes(object.__new__(like.cls), dict(zip(like.attributes, parts)))
    return parts if isinstance(like, FixedList) else tuple.__new__(like.__class__, parts)
