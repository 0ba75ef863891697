"""The parts of the operators that run at compile time."""

from __future__ import annotations

import difflib
from typing import Any

from adc.ir.code import Code, Named
from adc.primitives.arithmetic import STOP_GRADIENT
from adc.primitives.lists import ARRAY_TO_LIST, LIST_TO_ARRAY
from adc.runtime.compiled import Operated
from adc.specializer import arrays, calls, derivatives, exceptions, knowledge, objects, rules, trees
from adc.specializer.machine import Machine
from adc.specializer.registry import imports, intrinsic, raw_intrinsic
from adc.specializer.values import Array, Function, Partial, Ref, Scalar, Value, is_number

known = intrinsic(knowledge.known)
reverse = intrinsic(derivatives.reverse)
pull = intrinsic(derivatives.pull)
jacobian = intrinsic(derivatives.jacobian)
checkpoint = intrinsic(rules.checkpoint)
with_jvp = intrinsic(rules.with_jvp)
with_vjp = intrinsic(rules.with_vjp)


def _may_vary(m: Machine, value: Value) -> bool:
    """What comes from outside has no derivative until it is written."""
    if type(value) is Scalar:
        return value.atom.type.is_float and getattr(value.atom, "block", None) not in (None, m.outside.block)
    return type(value) is Ref and (not m.outside.owns(value.address) or bool(m.changed()))


@intrinsic
def without_derivative(m: Machine, value: Value) -> Value:
    flat = trees.Flattened(m, value)
    for function in flat.others:
        if type(function) in (Function, Partial) and m.orders:
            if any(_may_vary(m, each) for each in trees.held_by(m, function)):
                raise m.error("stop_gradient cannot stop what a function holds", "Apply it to its result.")
    stopped = lambda a: ARRAY_TO_LIST(STOP_GRADIENT(LIST_TO_ARRAY(a))) if a.type.is_list else STOP_GRADIENT(a)
    if any(atom.type.is_list and atom.type.ndim for atom in flat.atoms):
        flat = trees.Flattened(m, value, fixed_lists=True)
    return trees.unflatten(m, flat.tree, list(map(stopped, flat.atoms)), iter(flat.others))


@intrinsic
def by_position(m: Machine, f: Value, args: tuple[Value, ...], keywords: Value) -> Value:
    """The arguments of a call as one tuple, with defaults filled in."""
    kwargs, (names, defaults) = dict(m.load(keywords).entries.values()), _signature(m, f)
    given = {**defaults, **kwargs}
    rest = names[len(args) :]
    if not kwargs.keys() <= set(rest) <= given.keys():
        exceptions.fail(
            m, TypeError, "a function with its own rule needs each argument once, and none keyword-only"
        )
    return *args, *[calls.default_value(m, given[name]) for name in rest]


@intrinsic
def forward(m: Machine, f: Value, primals: Value, tangents: Value, of_function: Value) -> Value:
    return derivatives.forward(m, f, primals, tangents, lambda leaf: calls.call(m, of_function, leaf))


@intrinsic
def other_leaf(m: Machine, value: Value, position: int) -> Value:
    return trees.Flattened(m, value).others[position]


def _rank(m: Machine, value: Value) -> int | None:
    return 0 if is_number(value) else len(arrays.shape(m, value)) if type(value) is Array else None


def _what(m: Machine, value: Value) -> str:
    return (
        "None"
        if value is None
        else f"a {rank}-dimensional array"
        if (rank := _rank(m, value))
        else f"a {m.describe(value)}"
    )


@intrinsic
def unit_cotangent(m: Machine, value: Value) -> float:
    if _rank(m, value) != 0:
        raise m.error(
            f"a gradient needs a function that returns a real scalar, and this one returns {_what(m, value)}",
            "Reduce the result to one number, use jacobian, or pass has_aux=True to return more beside it.",
        )
    return 1.0


@intrinsic
def unit_tangent(m: Machine, value: Value) -> float:
    if _rank(m, value) != 0:
        raise m.error(
            f"derivative needs a scalar argument, and was given {_what(m, value)}",
            "Use grad, jvp or jacobian.",
        )
    return 1.0


def _signature(m: Machine, f: Value) -> tuple[list[str], dict[str, Value]]:
    """The names of a callable's positional parameters, and its defaults."""
    if type(f) is Function:
        return f.definition.positional, dict(f.defaults)
    if isinstance(f, Operated):
        return _signature(m, f.args[0])
    if isinstance(f, Partial):
        names, defaults = _signature(m, f.function)
        return names[len(f.args) :], {**defaults, **dict(f.keywords)}
    method = type(f) is Ref and objects.special(m, f, "__call__")
    return _signature(m, method) if method else ([], {})


@intrinsic
def restrict(m: Machine, f: Value, argnums: Value, args: tuple[Value, ...], keywords: Value) -> Value:
    """`f` as a function of the chosen arguments alone, and their values."""
    kwargs = dict(m.load(keywords).entries.values())
    names, defaults = _signature(m, f)
    given: dict[int | str, Value] = {**dict(enumerate(args)), **kwargs}
    places: list[int | str] = []
    for wanted in knowledge.known(m, argnums if isinstance(argnums, tuple) else (argnums,), "argnums"):
        place = names.index(wanted) if wanted in names else wanted
        if isinstance(place, int):
            place = (
                place + len(args) if place < 0 else names[place] if len(args) <= place < len(names) else place
            )
        if place not in given and place in defaults:
            given[place] = calls.default_value(m, defaults[place])
        if place not in given or place in places:
            near = difflib.get_close_matches(str(wanted), [*names, *kwargs], 1) if wanted not in names else []
            problem = "is named twice" if place in places else "is not among the arguments of this call"
            exceptions.fail(
                m,
                TypeError,
                f"argnums: {wanted!r} {problem}" + "".join(f"; did you mean {n!r}?" for n in near),
            )
        places.append(place)
    others = tuple((place, None if place in places else value) for place, value in given.items())
    return Partial(_call_with, (f, others, tuple(places))), tuple(given[place] for place in places)


@raw_intrinsic
def _call_with(m: Machine, f: Value, others: Value, places: Value, *chosen: Value) -> Value:
    given = {**dict(others), **dict(zip(places, chosen))}
    args = [value for place, value in given.items() if isinstance(place, int)]
    return calls.apply(m, f, args, {place: value for place, value in given.items() if isinstance(place, str)})


@imports(derivatives.Residuals)
def _import_residuals(m: Machine, value: derivatives.Residuals, read: Any) -> Value:
    outside, source = m.outside, read.source
    if source is None:
        raise m.error(
            "a backpropagator cannot be written to a file", "Generate the function that calls vjp instead."
        )
    outside.guard_type(source, derivatives.Residuals)
    outside.guard("it is a backpropagator of the same code", source.code, ".code is ", Named(value.code))
    values = outside.field(source, "values")
    assert values
    inputs = [
        outside.input(Code.of(values.code, f"[{k}]"), type, "") for k, type in enumerate(value.code.types)
    ]
    return derivatives.Pullback(value.code, tuple(inputs))


indices = intrinsic(lambda m, items: tuple(range(len(items))))
