"""adc's generated Python, from the programs as they are written."""

import adc


def prepare_gradient(workload):
    return adc.grad(workload.program.loss, backend="python"), workload.arguments
