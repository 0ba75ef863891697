"""The types of IR values. Extents are not part of a type: they are values (`Var.shape`)."""

from typing import NamedTuple


class Type(NamedTuple):
    """A scalar (`ndim` 0) or an array of `dtype`, or a growable list of either."""

    dtype: str  # a NumPy name: bool, int8 to uint64, float32, float64; or object, for a host value
    ndim: int = 0
    is_list: bool = False

    @property
    def is_scalar(self) -> bool:
        return not self.ndim and not self.is_list

    @property
    def is_float(self) -> bool:
        return self.dtype[0] == "f"

    @property
    def is_int(self) -> bool:
        return self.dtype[0] in "iu"

    @property
    def rank(self) -> int:
        """How many extents a value has. A list has one, its length."""
        return 1 if self.is_list else self.ndim

    @property
    def element(self) -> "Type":
        return Type(self.dtype, self.ndim if self.is_list else 0)

    def listed(self) -> "Type":
        return Type(self.dtype, self.ndim, True)

    def __repr__(self) -> str:
        text = self.dtype + (f"[{','.join(':' * self.ndim)}]" if self.ndim else "")
        return f"list[{text}]" if self.is_list else text


BOOL = Type("bool")
INT = Type("int64")
FLOAT = Type("float64")
OBJECT = Type("object")
