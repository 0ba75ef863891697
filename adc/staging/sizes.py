"""Keeps the code for sizes that do not occur out of a compilation."""

from __future__ import annotations

from adc.ir import integers
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Value, atom_of


def is_at_most(size: int, limit: int) -> bool | None:
    """Whether `size <= limit` in every call that this compilation serves, or None if that varies."""
    return size <= limit


@implements(is_at_most)
@intrinsic
def _is_at_most(m: Machine, size: Value, limit: int) -> bool | None:
    inputs, known = m.outside.inputs, integers.difference(atom_of(size), atom_of(0))
    if known is not None:
        return known <= limit
    for label, code, extent in () if m.outside.standalone else inputs.extents:
        if (gap := integers.difference(atom_of(size), extent)) is not None:
            fits = inputs.seen[label] <= limit - gap
            test = f" {'<=' if fits else '>'} {limit - gap}"
            m.outside.guard(label + test, code, test)
            return fits
    return None


def is_for_a_file() -> bool:
    """Whether the code at hand is to stand alone, for any sizes and without adc."""
    return False


implements(is_for_a_file)(intrinsic(lambda m: m.outside.standalone))
