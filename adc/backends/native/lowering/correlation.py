"""The sliding dot product, with its longer loop innermost."""

from __future__ import annotations

import numpy as np

from adc.backends.native import host
from adc.backends.native.instructions import TIMES
from adc.backends.native.lowering import boundary
from adc.backends.native.lowering.arrays import Array, Computed, dense
from adc.backends.native.lowering.loops import whole
from adc.backends.native.lowering.reductions import has_nan, reduce
from adc.backends.native.lowering.views import transpose
from adc.ir import control
from adc.ir.nodes import Atom, Const
from adc.primitives import correlation
from adc.primitives.arithmetic import PLUS


def correlate(a: Array, v: Array, chain: bool) -> Array:
    signal, taps, count = whole(a), whole(v), a.shape[0] - v.shape[0] + 1
    term = lambda index: TIMES(signal.at([index[0] + index[1]]), taps.at(index[1:]))
    terms = Computed(a.type.dtype, [count, *v.shape], term, [signal, taps])

    def summed(terms: Array, axis: int) -> list[Atom]:
        return [whole(reduce(terms, [axis], Const(0, a.type.element), PLUS)).buffer]

    def with_care() -> list[Atom]:
        function = host.spelled(np.errstate(all="ignore")(correlation.correlate), [a.type, v.type], False)
        (made,) = boundary.call(function, [signal, taps], [a.type])
        assert isinstance(made, Array)
        return [whole(made).buffer]

    (result,) = control.branch(
        v.shape[0] < count, lambda: summed(transpose(terms, (1, 0)), 0), lambda: summed(terms, 1)
    )
    if chain:
        (result,) = control.branch(has_nan(dense(result, [count])), with_care, lambda: [result])
    return dense(result, [count])
