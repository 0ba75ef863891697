"""The decorator for the compiler's values, which never change and are equal only to themselves."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True)
def immutable(cls: type[T]) -> type[T]:
    """Only mypy holds it to that. A frozen dataclass takes four times as long to define, which `import adc`
    would pay for, and twice as long to make."""
    return dataclass(eq=False, repr=False)(cls)
