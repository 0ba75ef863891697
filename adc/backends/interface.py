"""How a generated file presents a block as the function that the user asked for."""

from dataclasses import dataclass, field
from typing import Any

from adc.ir.code import Code


@dataclass
class Interface:
    """In each Code, operand k stands for the k-th of `locals`, then the block's parameters, then its
    results."""

    name: str
    doc: str
    signature: Code  # what stands between the parentheses of the `def`
    parameters: list[str]  # the names that the signature binds; they may not be renamed
    locals: list[str]  # suggested names for the prologue's own variables
    prologue: list[Code]  # one-line statements that check the arguments and bind the block's parameters
    epilogue: list[Code]  # one-line statements that write results back, the last of them a `return`
    # Module-level numbers to define, by the position of the block parameter that each one is.
    constants: dict[int, Any] = field(default_factory=dict)
    # With a `factory`, the function is a closure. The module defines a function of that name which returns
    # it, and whose parameters are the block's parameters at the `captured` positions.
    captured: list[int] = field(default_factory=list)
    factory: str = ""
