"""Passes from IR to IR that keep its meaning."""

from adc.ir import verifier
from adc.ir.flow import free_vars
from adc.ir.nodes import Block
from adc.optimize.fusion import fuse
from adc.optimize.prune import prune
from adc.optimize.simplify import simplify

ENABLED = True  # switched off by tests, to tell the optimiser's faults from the rest
_MOST_ROUNDS = 4


def optimize(block: Block, thoroughly: bool = False) -> Block:
    """A simpler block that does the same. The one given is spent. A finished program is done `thoroughly`."""
    if ENABLED:
        block = prune(simplify(prune(block)))
        for done in range(_MOST_ROUNDS if thoroughly and any(op.blocks for op in block.ops) else 0):
            if not fuse(block) and done:
                break
            block = prune(simplify(block, shares_loops=True))
    if verifier.ENABLED:
        verifier.verify(
            block, [var for var in free_vars(block) if not (var.block and var.block.within(block))]
        )
    return block
