"""The IR as text, for people working on the compiler."""

from collections.abc import Iterable

from adc.ir.nodes import Atom, Block, Var


def show(block: Block) -> str:
    """Variables are numbered in order of appearance, so the same program always reads the same."""
    numbers: dict[Var, int] = {}

    def name(atom: Atom) -> str:
        return (
            f"%{atom.name}{numbers.setdefault(atom, len(numbers))}" if isinstance(atom, Var) else repr(atom)
        )

    def declared(variables: Iterable[Var]) -> str:
        return ", ".join(f"{name(var)}: {var.type}" for var in variables)

    def lines(region: Block, indent: str) -> Iterable[str]:
        yield f"{indent}block({declared(region.params)}):"
        for op in region.ops:
            attrs = [f"{key}={value}" for key, value in op.attrs.items() if not isinstance(value, Block)]
            results = f"{declared(op.outs)} = " if op.outs else ""
            yield f"{indent}  {results}{op.prim}({', '.join([*map(name, op.args), *attrs])})"
            for inner in op.blocks:
                yield from lines(inner, indent + "    ")
        yield f"{indent}  yield {', '.join(map(name, region.results))}"

    return "\n".join(lines(block, ""))
