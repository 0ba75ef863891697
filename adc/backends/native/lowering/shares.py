"""Finds the arrays that a loop shares out among its trips, as `out[i] = ...` does."""

from __future__ import annotations

from collections import defaultdict

from adc.backends.native.queries import defined_in
from adc.ir import integers
from adc.ir.control import IF, LOOP
from adc.ir.flow import handovers, reachable
from adc.ir.nodes import TRUE, Atom, Op, Var
from adc.primitives.arithmetic import operands_of
from adc.primitives.arrays import ADD_AT, DIM, INDEX, SHAPED, UPDATE, window
from adc.primitives.checks import WRAP_INDEX


def shared_out(loop: Op) -> list[Var]:
    """The carried arrays of which no two trips touch the same element."""
    body = loop.blocks[0]
    if loop.attrs.get("apart"):  # as whoever made the loop has proved
        return body.params[1:]
    arrays = [param for param in body.params if param.type.ndim and not param.type.is_list]
    if body.results[0] != TRUE or not arrays:
        return []
    ops = list(body.walk())
    inner = defined_in(body) - {body.params[0]}
    later: dict[Atom, list[Atom]] = defaultdict(list)
    for op in ops:
        for source, destination in handovers(op):
            later[source].append(destination)
        if op.prim in (UPDATE, ADD_AT, SHAPED):
            later[op.args[0]].append(op.outs[0])

    def is_shared_out(array: Var) -> bool:
        versions = reachable([array], later)
        users = [
            op for op in ops if op.prim not in (IF, LOOP, DIM, SHAPED) and versions.intersection(op.args)
        ]
        if not all(op.prim in (INDEX, UPDATE, ADD_AT) and versions.isdisjoint(op.args[1:]) for op in users):
            return False
        windows = [list(window(op.args[1 + op.prim.consumes :], op.attrs["steps"])) for op in users]
        return any(
            not any(step for _, _, step in axis)
            and _apart([start for start, _, _ in axis], body.params[0], inner)
            for axis in zip(*windows)
        )

    return list(filter(is_shared_out, arrays))


def _apart(positions: list[Atom], index: Var, inner: set[Atom]) -> bool:
    """Whether no position on one trip equals any on another."""
    forms = [integers.form(unwrapped(position)) for position in positions]
    terms, constants = dict(forms[0].terms), [form.constant for form in forms]
    alike = all(form.terms == forms[0].terms for form in forms) and inner.isdisjoint(terms)
    return alike and max(constants) - min(constants) < abs(terms.get(index, 0))


def unwrapped(position: Atom) -> Atom:
    index, *_ = operands_of(position, WRAP_INDEX) or [position]
    return index if integers.at_most(0, index) else position
