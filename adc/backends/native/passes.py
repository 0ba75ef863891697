"""The passes that take a block from the optimiser to the emitter, in order."""

from __future__ import annotations

from adc import optimize
from adc.backends.native.instructions import RELEASE
from adc.backends.native.llvm import machine
from adc.backends.native.lowering.lowerer import Lowerer
from adc.backends.native.lowering.results import build_results_in_place
from adc.backends.native.lowering.scratch import keep_scratch
from adc.backends.native.lowering.siblings import merge_siblings
from adc.backends.native.lowering.unrolling import unroll_short_loops
from adc.backends.native.parallel.choice import use_lanes, use_threads
from adc.backends.native.serial.choice import speed_up_recurrences
from adc.backends.native.serial.outer_products import batch_outer_products
from adc.backends.native.serial.reciprocals import share_reciprocals
from adc.backends.native.serial.wavefronts import use_wavefronts
from adc.ir.builder import inside
from adc.ir.nodes import Block
from adc.optimize.ownership import make_in_place
from adc.optimize.prune import prune


def lower(block: Block, careful: bool) -> Block:
    """The new block takes flat arguments and gives one Python object.

    If `careful`, zero wins in it, and it cannot bail out, so its checks keep their order.
    """
    with inside(Block()):
        if not optimize.ENABLED:  # LLVM has no spelling for the unused extents of buffers, so they are pruned
            return _with_memory(optimize.optimize(prune(Lowerer(block, careful).lowered())))
        has_lanes = machine.has_masked_vectors()
        if unrolled := unroll_short_loops(block):
            block = optimize.optimize(unrolled)
        block = batch_outer_products(block)
        if has_lanes and not careful:
            block = use_wavefronts(block)
        block = Lowerer(block, careful).lowered()
        merge_siblings(block)
        block = optimize.optimize(block)
        if not careful:
            share_reciprocals(block)
            block = speed_up_recurrences(block, has_lanes)
        block = _with_memory(block)
        if has_lanes:
            use_lanes(block, careful)
        use_threads(block, careful)
        keep_scratch(block)
        return block


def _with_memory(block: Block) -> Block:
    block = make_in_place(block, release=RELEASE)
    build_results_in_place(block)
    return block
