"""What a library written for adc can ask of the compiler. The libraries import nothing deeper."""

from adc.specializer.registry import implements, is_foreign, is_library
from adc.staging.hooks import (
    for_any_sizes,
    in_python,
    is_users_class,
    not_compiled,
    opaque,
    open_derivatives,
    with_spare_orders,
)
from adc.transforms.control import compiling

__all__ = [
    "compiling",
    "for_any_sizes",
    "implements",
    "in_python",
    "is_foreign",
    "is_library",
    "is_users_class",
    "not_compiled",
    "opaque",
    "open_derivatives",
    "with_spare_orders",
]
