"""Random draws, which the generator's own code makes at run time: once, in order, and with its own errors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc.ir.code import Code, attribute
from adc.ir.nodes import Atom
from adc.ir.types import OBJECT, Type
from adc.primitives.arrays import SHAPED
from adc.primitives.checks import HOST
from adc.specializer import calls, quote
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Opaque, Value


def drawn(
    m: Machine,
    owner: Value,
    name: str | None,
    args: Sequence[Value],
    kwargs: dict[str, Value],
    dtype: str,
    shape: Sequence[Atom] = (),
) -> Atom:
    """A call of `owner.name`, or of `owner` itself, whose result's type and shape are known."""
    quoter = quote.Quoter(m)
    source, *codes = quoter.all([owner, *args, *kwargs.values()])
    keywords = [Code.of(f"{keyword}=", code) for keyword, code in zip(kwargs, codes[len(args) :])]
    code = Code.of(
        "(",
        attribute(source, name) if name else source,
        "(",
        Code.listing([*codes[: len(args)], *keywords]),
        "),)",
    )
    # As a sink: a generator keeps nothing of its parameters for a later draw to depend on.
    (made,) = HOST(*quoter.atoms, code=code, types=(Type(dtype, len(shape)),), impure=True, sink=True)
    return SHAPED(made, *shape) if shape else made


def constructor(function: Any, cls: type) -> None:
    """Calls of `function` make a generator of this class."""

    def make(m: Machine, /, *args: Value, **kwargs: Value) -> Value:
        return Opaque(drawn(m, function, None, args, kwargs, OBJECT.dtype), cls)

    implements(function)(intrinsic(make))


def samplers(cls: type, module: Any = None) -> Callable[..., Callable[[Any], Any]]:
    """Gives a decorator for methods of `cls`, which also stand for the module's functions of those names."""

    def named(*names: str) -> Callable[[Any], Any]:
        def register(version: Any) -> Any:
            for name in names or [version.__name__]:
                if hasattr(cls, name):
                    member(cls, name)(version)
                if hasattr(module, name):
                    implements(getattr(module, name))(_bound(version, module))
            return version

        return register

    return named


def _bound(version: Any, module: Any) -> Any:
    return intrinsic(
        lambda m, *args, **kwargs: calls.apply(m, m.outside.take(version, None), (module, *args), kwargs)
    )


def rearrange(items: Any, order: Any) -> None:
    before = list(items)
    for position in range(len(before)):
        items[position] = before[order[position]]


@intrinsic
def seed(m: Machine, rng: Value, /, *args: Value, **kwargs: Value) -> None:
    drawn(m, rng, "seed", args, kwargs, OBJECT.dtype)
