"""adc's machine code, from the programs as they are written."""

import importlib

import adc


def prepare_example(workload):
    return adc.jit(importlib.import_module(workload.module).main, backend="native"), workload.arguments


def prepare_gradient(workload):
    return adc.grad(workload.program.loss, backend="native"), workload.arguments
