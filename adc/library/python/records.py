"""Dataclasses, named tuples and namespaces. The methods that Python generates for them have no source."""

from __future__ import annotations

import copy
import dataclasses
import operator
from types import SimpleNamespace
from typing import Any

from adc.ir.types import BOOL
from adc.specializer import calls, exceptions, objects, opaques
from adc.specializer.heap import Instance
from adc.specializer.machine import Machine
from adc.specializer.objects import Generated
from adc.specializer.registry import MEMBERS, implements, imports, intrinsic, member, raw_intrinsic
from adc.specializer.values import Value


def _accepted(cls: Any) -> list[dataclasses.Field[Any]]:
    """The fields and init-only variables, in the order of the generated `__init__`."""
    fields = [f for f in cls.__dataclass_fields__.values() if f._field_type.name != "_FIELD_CLASSVAR"]
    return sorted(fields, key=lambda field: field.kw_only is True)


def _setting(m: Machine, field: Any, name: str) -> Value:
    source = m.outside.field(m.outside.root(field, field.name), name)
    return m.outside.take(getattr(field, name), source)


@member(Generated, "__init__")
@raw_intrinsic
def _initialize(m: Machine, instance: Value, /, *args: Value, **kwargs: Value) -> None:
    cls = next(c for c in m.class_of(instance).__mro__ if objects.is_generated(vars(c).get("__init__")))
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
            value = _setting(m, field, "default")
        elif field.default_factory is not dataclasses.MISSING:
            value = calls.call(m, _setting(m, field, "default_factory"))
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


@implements(dataclasses.is_dataclass)
@intrinsic
def _is_dataclass(m: Machine, obj: Value) -> bool:
    if m.class_of(obj) is None:
        return opaques.evaluate(m, dataclasses.is_dataclass, obj, type=BOOL)
    return dataclasses.is_dataclass(obj if isinstance(obj, type) else m.class_of(obj))


@implements(dataclasses.fields)
@intrinsic
def _fields(m: Machine, record: Value) -> Value:
    if not _is_dataclass.run(m, record):
        exceptions.fail(m, TypeError, "must be called with a dataclass type or instance")
    return dataclasses.fields(record if isinstance(record, type) else m.class_of(record))


for _name in ("default", "default_factory"):
    member(dataclasses.Field, _name)(
        property(
            intrinsic(
                lambda m, field, name=_name: (
                    _setting(m, field, name)
                    if getattr(field, name) is not dataclasses.MISSING
                    else dataclasses.MISSING
                )
            )
        )
    )
member(dataclasses.Field, "metadata")(
    property(intrinsic(lambda m, field: m.outside.fresh(dict(field.metadata))))
)
imports(type(dataclasses.MISSING))(lambda m, value, read: value)


def _taken_apart(value: Any, record: Any) -> Any:
    """A deep copy, with `record(names, values)` in place of each dataclass."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = field_names(value)
        return record(names, [_taken_apart(getattr(value, name), record) for name in names])
    if isinstance(value, dict):
        return {key: _taken_apart(each, record) for key, each in value.items()}
    if not isinstance(value, (list, tuple)):
        return copy.deepcopy(value)
    items = [_taken_apart(each, record) for each in value]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


@implements(dataclasses.asdict)
def _record_as_dict(obj: Any, *, dict_factory: Any = dict) -> Any:
    dataclasses.fields(obj)
    return _taken_apart(obj, lambda names, values: dict_factory(list(zip(names, values))))


@implements(dataclasses.astuple)
def _record_as_tuple(obj: Any, *, tuple_factory: Any = tuple) -> Any:
    dataclasses.fields(obj)
    return _taken_apart(obj, lambda names, values: tuple_factory(values))


@implements(SimpleNamespace)
@raw_intrinsic
def _namespace(m: Machine, /, **attributes: Value) -> Value:
    return m.allocate(Instance(SimpleNamespace, attributes))


member(SimpleNamespace, "__setattr__")(MEMBERS[object, "__setattr__"])


@member(SimpleNamespace, "__eq__")
def _same_attributes(a: Any, b: Any) -> Any:
    return vars(a) == vars(b) if isinstance(b, SimpleNamespace) else NotImplemented


member(SimpleNamespace, "__ne__")(lambda a, b: not a == b)


@member(Generated, "_asdict")
def _as_dict(record: Any) -> dict[str, Any]:
    return dict(zip(record._fields, record))


@member(Generated, "_replace")
def _replace_fields(record: Any, /, **changes: Any) -> Any:
    return type(record)(**{**record._asdict(), **changes})


def _make(cls: Any, items: Any) -> Any:
    return cls(*items)


member(Generated, "_make")(classmethod(_make))
