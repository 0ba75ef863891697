"""The Python back end: prints a block as source that people can read, and that needs only NumPy and SciPy.

prepare, facts       a private copy of the block with writes in place, and what is known about it
algebra, broadcasts  the chain rule's arithmetic with fewer passes over arrays, and broadcasting as calls
domains              checks that Python and NumPy make anyway
ranges               where arithmetic cannot raise and which products need a guard (`intervals`, `replays`)
lowering, spelling   one statement for each operation (`syntax`), with `slices`, `idioms` and `helpers`
snippets             the source that the IR carries, such as errors and checks of arguments
jumps                flags become `break` and early exits
liveness, naming     dead code goes, moves are coalesced, and names (`hints`) are reused
folding, rewrites    temporaries that are used once become expressions
structure, printer   guard clauses and `while`; then text, with `namespace` for imports and constants
wrapping             long lines
module               whole functions, and the careful variant of one that is only run
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from adc.backends.interface import Interface
from adc.backends.python.module import render_sections, runnable
from adc.ir.code import Code, Named
from adc.ir.nodes import Block
from adc.ir.types import OBJECT

__all__ = ["compile_block", "render_sections"]

_PYTHON_TYPES = {"float64": float, "int64": int, "bool": bool}


def compile_block(block: Block) -> Callable[..., Any]:
    """A function of the block's parameters. One result is returned bare, and more as a tuple."""
    return runnable(block, _positional_interface(block))


def _positional_interface(block: Block) -> Interface:
    count = len(block.params)
    # Python's own scalars are faster than NumPy's, and never warn.
    conversions = [
        Code.of(k, " = ", Named(_PYTHON_TYPES.get(p.type.dtype) or np.dtype(p.type.dtype).type), "(", k, ")")
        for k, p in enumerate(block.params)
        if p.type.is_scalar and p.type != OBJECT
    ]
    results = Code.listing(Code.of(count + k) for k in range(len(block.results)))
    signature = Code.listing(Code.of(k) for k in range(count))
    return Interface("compiled", "", signature, [], [], conversions, [Code.of("return (", results, ")")])
