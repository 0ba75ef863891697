"""A compiled block as a CPython builtin, and the switch to its careful variant."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from adc.backends.lock import COMPILER_LOCK
from adc.backends.native import host
from adc.backends.native.instructions import flat_types
from adc.backends.native.llvm import machine
from adc.backends.native.llvm.emitter import emit
from adc.backends.native.lowering.boundary import outside_type
from adc.backends.native.parallel.choice import is_mostly_sweeps
from adc.backends.native.passes import lower
from adc.ir.control import LOOP, REC
from adc.ir.nodes import Block
from adc.primitives.checks import HOST

_LONGEST_OPTIMISED = 5000  # lines
# Beyond this, choosing registers well takes quadratic time, which code with no loop does not earn back.
_LONGEST_STRAIGHT = 10_000
_METH_FASTCALL = 0x80
_NAME = ctypes.create_string_buffer(b"compiled")
_new_builtin = host.python_api(
    "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)


class _Variants:
    """Owns the code of a block. `record` is the `%program` of `runtime.ll`."""

    def __init__(self, block: Block):
        self.block, self.types = block, [outside_type(param.type) for param in block.params]
        self.record = (ctypes.c_int64 * 5)(0, host.signature(self.types), len(flat_types(self.types)))
        # The fast variant stays, as another thread may be running it.
        self._compiled: dict[bool, tuple[machine.MachineCode, list[object]]] = {}

    def use(self, careful: bool) -> None:
        with COMPILER_LOCK:
            if careful not in self._compiled:
                lowered = lower(self.block, careful)
                text, referents = emit(lowered, self.types)
                code = machine.MachineCode(text, _effort(lowered, text))
                self._compiled[careful] = code, referents
                self.record[4] = code.address("body")
                self.record[0] = self.record[0] or self.record[4]


def _effort(lowered: Block, text: str) -> machine.Effort:
    """LLVM's optimiser doubles the wait. It gains nothing in our own vectors, and a tenth on scalars."""
    if text.count("\n") > _LONGEST_STRAIGHT and not any(op.prim in (LOOP, REC) for op in lowered.walk()):
        return machine.Effort.NONE
    is_long = text.count("\n") > _LONGEST_OPTIMISED and machine.has_masked_vectors()
    return machine.Effort.TIDY if is_long or is_mostly_sweeps(lowered) else machine.Effort.FULL


@functools.cache
def _method() -> ctypes.Array[ctypes.c_int64]:
    """The PyMethodDef that every compiled function shares."""
    flags = ctypes.c_int64.from_buffer_copy((ctypes.c_int * 2)(_METH_FASTCALL)).value
    return (ctypes.c_int64 * 4)(ctypes.addressof(_NAME), machine.runtime().address("adc_enter"), flags, 0)


def compile_block(block: Block) -> Callable[..., Any]:
    """A function of the block's parameters that gives its result, or a tuple unless there is just one.

    The caller must have checked the arguments: arrays have the parameter's dtype and rank, and are
    C-contiguous and aligned. A list of scalars is a vector, and a list of arrays an opaque tuple.
    """
    method, variants = _method(), _Variants(block)
    # Running again after a NaN would repeat the effects of the first run.
    variants.use(careful=any(op.prim is HOST and op.attrs["impure"] for op in block.walk()))
    be_careful = functools.partial(variants.use, careful=True)
    variants.record[3] = id(be_careful)
    return _new_builtin(
        ctypes.addressof(method), (ctypes.addressof(variants.record), be_careful, method), None
    )
