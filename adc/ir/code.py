"""Python source with holes: how the IR says what to do on the host, such as a call or an error."""

from __future__ import annotations

import keyword
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Named:
    """A Python object that the source refers to, such as a class."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Named) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


@dataclass(frozen=True)
class Code:
    """A run of source text, operand numbers and objects. Users' strings enter only through `repr`."""

    parts: tuple[str | int | Named, ...]

    @staticmethod
    def of(*parts: str | int | Named | Code) -> Code:
        return Code(tuple(p for part in parts for p in (part.parts if isinstance(part, Code) else (part,))))

    @staticmethod
    def listing(items: Iterable[Code]) -> Code:
        return Code.of(*[part for item in items for part in (", ", item)][1:])

    @staticmethod
    def error(kind: type[BaseException], message: str, operands: int = 0) -> Code:
        """An exception with one of our own messages, which has a `{}` for each operand."""
        values = Code.listing(Code.of(k) for k in range(operands))
        return Code.of(Named(kind), f"({message!r}", *((".format(", values, ")") if operands else ()), ")")

    def render(self, operands: Sequence[str], name_of: Callable[[Any], str]) -> str:
        """`operands` are names, or expressions in parentheses."""
        return "".join(
            part
            if isinstance(part, str)
            else operands[part]
            if isinstance(part, int)
            else name_of(part.value)
            for part in self.parts
        )

    def function(self, arity: int) -> Callable[..., Any]:
        """This expression as a function of its operands."""
        scope = Scope()
        names = [f"a{k}" for k in range(arity)]
        return eval(f"lambda {', '.join(names)}: {self.render(names, scope.name_of)}", scope.objects)


class Scope:
    """Gives names to the objects that generated source refers to."""

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def name_of(self, value: Any) -> str:
        if id(value) not in self._names:
            self._names[id(value)] = name = f"_k{len(self._names)}"
            self.objects[name] = value
        return self._names[id(value)]


def attribute(owner: Code, name: str) -> Code:
    if unicodedata.is_normalized("NFKC", name) and name.isidentifier() and not keyword.iskeyword(name):
        return Code.of(owner, f".{name}")
    return Code.of(Named(getattr), "(", owner, f", {name!r})")
