"""The partial evaluator: runs a program with every structure known and only its numbers unknown.

`program.specialize` is the way in. `machine` holds the state, `statements` and `expressions` walk the
syntax, `paths`, `join`, `loops` and `recursion` turn control flow into IR, and `outside` guards inputs.
"""

from adc.specializer import calls  # noqa: F401  (first, because the interpreter's modules import each other)
