"""The functions that each subcommand generates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import adc
from adc.backends.python.naming import Names
from adc.cli.closures import Backward, value_and_closure
from adc.cli.examples import Examples, map_leaves
from adc.runtime.compiled import Compiled
from adc.runtime.files import Request, Unit
from adc.runtime.signatures import Slot, slots_of, with_extra
from adc.transforms import staged

# What the function returns, for its docstring and for the subcommand's help.
SUMMARIES = {
    "grad": "The gradient of {function} with respect to {wrt}.",
    "jvp": "The value of {function}, and its derivative along a tangent of {wrt}.",
    "vjp": "The value of {function}, and a backpropagator to {wrt}.",
    "jacobian": "The Jacobian of {function} with respect to {wrt}.",
    "hessian": "The Hessian of {function} with respect to {wrt}.",
}


def _value_and_tangent(f: Callable[..., Any], options: Any, /, *args: Any, **kwargs: Any) -> Any:
    wrt, tangent_names = options
    tangents = tuple([kwargs.pop(name) for name in tangent_names])
    restricted, chosen = staged.restrict(f, wrt, args, kwargs)
    return adc.jvp(restricted, chosen, tangents)


def _tangent_like(leaf: Any) -> Any:
    """`...` for a leaf that has no tangent."""
    if isinstance(leaf, np.ndarray | np.generic):
        return leaf.copy() if leaf.dtype.kind == "f" else ...
    return leaf.copy() if hasattr(leaf, "iloc") else leaf if isinstance(leaf, float) else ...


def _tangents(slots: list[Slot], wrt: list[str]) -> dict[str, Any]:
    examples = {slot.name: slot.example for slot in slots}
    names = Names(examples)
    return {names.fresh(f"{name}_dot"): map_leaves(_tangent_like, examples[name]) for name in wrt}


def units_for(kind: str, function: Any, title: str, wrt: list[str], examples: Examples) -> list[Unit]:
    examples.make_real(wrt)
    slots = slots_of(function, examples.bound.args, examples.bound.kwargs)
    name = f"{title}_{kind}"
    doc = SUMMARIES[kind].format(function=f"`{title}`", wrt=", ".join(f"`{each}`" for each in wrt))
    names = [slot.name for slot in slots]
    if fixed := [each for each in examples.bound.signature.parameters.values() if each.name not in names]:
        defaults = [f"`{each.name}`" for each in fixed if each.default is not each.empty]
        doc += f"\n\nFixed at the default: {', '.join(defaults)}." if defaults else ""
    places = tuple(each if slots[names.index(each)].by_keyword else names.index(each) for each in wrt)
    if kind == "jvp":
        tangents = _tangents(slots, wrt)
        operated = Compiled(_value_and_tangent, function, (places, tuple(tangents)))
        return [examples.compile(Request(operated, with_extra(slots, tangents), name, doc))]
    if kind == "vjp":
        backward = Backward(f"_{title.lstrip('_')}_backpropagator", wrt)
        operated = Compiled(value_and_closure, function, (places, backward.closure))
        return [examples.compile(Request(operated, slots, name, doc)), *backward.units]
    operated = getattr(adc, kind)(function, places if len(wrt) > 1 else places[0])
    return [examples.compile(Request(operated, slots, name, doc))]
