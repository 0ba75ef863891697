"""Passes from IR to IR that keep its meaning."""

from adc.ir import verifier
from adc.ir.flow import free_vars
from adc.ir.nodes import Block
from adc.optimize.prune import prune
from adc.optimize.simplify import simplify


def optimize(block: Block) -> Block:
    """A simpler block that does the same. The one given is spent."""
    block = prune(simplify(prune(block)))
    if verifier.ENABLED:
        verifier.verify(
            block, [var for var in free_vars(block) if not (var.block and var.block.within(block))]
        )
    return block
