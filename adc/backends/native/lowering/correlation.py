"""The sliding dot product, with its longer loop innermost."""

from __future__ import annotations

from adc.backends.native.instructions import TIMES
from adc.backends.native.lowering.arithmetic import zero_wins
from adc.backends.native.lowering.arrays import Array, Computed, dense
from adc.backends.native.lowering.loops import Combine, in_memory, whole
from adc.backends.native.lowering.reductions import has_nan, reduce
from adc.backends.native.lowering.views import transpose
from adc.ir import control
from adc.ir.nodes import Atom, Const
from adc.primitives.arithmetic import PLUS


def correlate(a: Array, v: Array, chain: bool) -> Array:
    signal, taps, count = in_memory(a), in_memory(v), a.shape[0] - v.shape[0] + 1

    def summed(times: Combine, by_taps: bool) -> list[Atom]:
        term = lambda index: times(signal.at([index[0] + index[1]]), taps.at(index[1:]))
        terms: Array = Computed(a.type.dtype, [count, *v.shape], term, [signal, taps])
        terms, axis = (transpose(terms, (1, 0)), 0) if by_taps else (terms, 1)
        return [whole(reduce(terms, [axis], Const(0, a.type.element), PLUS)).buffer]

    result = control.branch(v.shape[0] < count, lambda: summed(TIMES, True), lambda: summed(TIMES, False))
    if chain:
        result = control.branch(
            has_nan(dense(result[0], [count])), lambda: summed(zero_wins, False), lambda: result
        )
    return dense(result[0], [count])
