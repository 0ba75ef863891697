"""The methods that Python generates for dataclasses and named tuples, which have no source."""

from __future__ import annotations

import dataclasses
import operator
from typing import Any

from adc.specializer import calls, exceptions, objects
from adc.specializer.machine import Machine
from adc.specializer.objects import Generated
from adc.specializer.registry import implements, intrinsic, member, raw_intrinsic
from adc.specializer.values import Value


def _accepted(cls: Any) -> list[dataclasses.Field[Any]]:
    """The fields and init-only variables, in the order of the generated `__init__`."""
    fields = [f for f in cls.__dataclass_fields__.values() if f._field_type.name != "_FIELD_CLASSVAR"]
    return sorted(fields, key=lambda field: field.kw_only is True)


@member(Generated, "__init__")
@raw_intrinsic
def _initialize(m: Machine, instance: Value, /, *args: Value, **kwargs: Value) -> None:
    cls = m.class_of(instance)
    fields = _accepted(cls)
    positional = [field.name for field in fields if field.init and not field.kw_only]
    given = {**dict(zip(positional, args)), **kwargs}
    if len(given) < len(args) + len(kwargs) or not given.keys() <= {
        field.name for field in fields if field.init
    }:
        exceptions.fail(m, TypeError, f"{cls.__name__}.__init__() got unexpected or repeated arguments")
    init_only = []
    for field in fields:
        if field.name in given:
            value = given[field.name]
        elif field.default is not dataclasses.MISSING:
            value = m.outside.take(field.default, None)
        elif field.default_factory is not dataclasses.MISSING:
            value = calls.call(
                m, m.outside.take(field.default_factory, m.outside.root(field.default_factory, field.name))
            )
        elif field.init:
            exceptions.fail(
                m, TypeError, f"{cls.__name__}.__init__() missing a required argument: '{field.name}'"
            )
        else:
            continue
        if field._field_type.name == "_FIELD_INITVAR":  # type: ignore[attr-defined]
            init_only.append(value)
        else:
            objects.set_attribute(
                m, instance, field.name, value, intercepted=not cls.__dataclass_params__.frozen
            )
    if after := objects.special(m, instance, "__post_init__"):
        calls.call(m, after, *init_only)


@intrinsic
def field_names(m: Machine, record: Value, having: str = "name") -> tuple[str, ...]:
    cls = record if isinstance(record, type) else m.class_of(record)
    return tuple(field.name for field in dataclasses.fields(cls) if getattr(field, having))


@intrinsic
def _compared(m: Machine, record: Value) -> Value:
    return tuple(objects.get_attribute(m, record, name) for name in field_names.run(m, record, "compare"))


def _comparison(compare: Any) -> Any:
    def by_fields(a: Any, b: Any) -> Any:
        return compare(_compared(a), _compared(b)) if type(a) is type(b) else NotImplemented

    return by_fields


for _name in ("eq", "lt", "le", "gt", "ge"):
    member(Generated, f"__{_name}__")(_comparison(getattr(operator, _name)))


@member(Generated, "__setattr__")
def _refuse_assignment(record: Any, name: str, value: Any) -> None:
    raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")


@implements(dataclasses.replace)
def _replace(record: Any, /, **changes: Any) -> Any:
    return type(record)(
        **{**{name: getattr(record, name) for name in field_names(record, "init")}, **changes}
    )


@member(Generated, "_asdict")
def _as_dict(record: Any) -> dict[str, Any]:
    return dict(zip(record._fields, record))


@member(Generated, "_replace")
def _replace_fields(record: Any, /, **changes: Any) -> Any:
    return type(record)(**{**record._asdict(), **changes})


@member(Generated, "_make")
@classmethod  # type: ignore[misc]
def _make(cls: Any, items: Any) -> Any:
    return cls(*items)
