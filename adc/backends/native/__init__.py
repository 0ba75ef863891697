"""The native back end: lowers a block to loops over buffers, and compiles those with LLVM."""

from adc.backends.native.program import compile_block

__all__ = ["compile_block"]
