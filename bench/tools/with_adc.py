"""adc's machine code, from the programs as they are written."""

import importlib
import os

import adc

# A first call has to include the compilation, and must leave the user's cache alone.
os.environ["ADC_CACHE_DIR"] = ""


def prepare_example(workload):
    return adc.jit(importlib.import_module(workload.module).main, backend="native"), workload.arguments


def prepare_gradient(workload):
    if workload.checkpointed:
        workload.program.checkpoint = adc.checkpoint
    return getattr(adc, workload.operator)(workload.program.loss, backend="native"), workload.arguments
