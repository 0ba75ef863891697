"""The loss itself in adc's machine code, which is what its gradient's cost is held against."""

import adc


def prepare_gradient(workload):
    return adc.jit(workload.program.loss, backend="native"), workload.arguments
