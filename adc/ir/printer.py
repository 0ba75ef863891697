"""The IR as text, for people working on the compiler."""

from adc.ir.nodes import Block, Var


def _declared(variables: list[Var] | tuple[Var, ...]) -> str:
    return ", ".join(f"{var}: {var.type}" for var in variables)


def show(block: Block, indent: str = "") -> str:
    lines = [f"{indent}block({_declared(block.params)}):"]
    for op in block.ops:
        attrs = [f"{key}={value}" for key, value in op.attrs.items() if not isinstance(value, Block)]
        call = f"{op.prim}({', '.join([*map(repr, op.args), *attrs])})"
        lines.append(f"{indent}  {_declared(op.outs)} = {call}" if op.outs else f"{indent}  {call}")
        lines += [show(inner, indent + "    ") for inner in op.blocks]
    lines.append(f"{indent}  yield {', '.join(map(repr, block.results))}")
    return "\n".join(lines)
