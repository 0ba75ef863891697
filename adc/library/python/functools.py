"""`functools` and `operator`: functions that make and combine functions."""

from __future__ import annotations

import functools
import operator
from typing import Any

from adc.ir.code import Code, Named
from adc.library.python.decorators import decorated, imports_wrappers_of
from adc.library.python.iterators import END
from adc.library.staging import refuse
from adc.specializer import calls, operators
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports, intrinsic, raw_intrinsic
from adc.specializer.values import Partial, Value


@implements(functools.reduce)
def _reduce(function: Any, iterable: Any, initial: Any = END, /) -> Any:
    for item in iterable:
        initial = item if initial is END else function(initial, item)
    if initial is END:
        raise TypeError("reduce() of empty iterable with no initial value")
    return initial


def _call_wrapper(wrapped: Any, wrapper: Any, /, *args: Any, **kwargs: Any) -> Any:
    return wrapper(*args, **kwargs)


@implements(functools.wraps)
def _wraps(wrapped: Any) -> Any:
    return lambda wrapper: decorated(_call_wrapper, wrapped, wrapper)


def _call_partial_method(
    function: Any, first: Any, keywords: Any, instance: Any, /, *args: Any, **kwargs: Any
) -> Any:
    return function(instance, *first, *args, **{**keywords, **kwargs})


@imports(functools.partialmethod)
def _import_partial_method(m: Machine, value: Any, read: Any) -> Value:
    return decorated.run(m, _call_partial_method, read("func"), read("args"), read("keywords"))


def _dispatch_on(position: int) -> Any:
    @intrinsic
    def dispatch(m: Machine, default: Value, read: Any, /, *args: Value, **kwargs: Value) -> Value:
        cls = calls.call(m, type, args[position]) if len(args) > position else None
        if not isinstance(cls, type):
            raise m.error("the type that this call dispatches on is not known", "Convert the argument first.")
        path = ".dispatcher.dispatch(" if position else ".dispatch("
        source = m.outside.part(read.source, lambda code: Code.of(code, path, Named(cls), ")"), "")
        generic = read.value.dispatcher if position else read.value
        return calls.apply(m, m.outside.take(generic.dispatch(cls), source), args, kwargs)

    return dispatch


_dispatch_function, _dispatch_method = _dispatch_on(0), _dispatch_on(1)


@imports_wrappers_of(functools.singledispatch)
def _import_generic(m: Machine, value: Any, read: Any) -> Value:
    return decorated.run(m, _dispatch_function, read("__wrapped__"), read)


@imports(functools.singledispatchmethod)
def _import_generic_method(m: Machine, value: Any, read: Any) -> Value:
    return decorated.run(m, _dispatch_method, read("func"), read)


@implements(functools.singledispatch)
def _singledispatch(func: Any) -> Any:
    refuse("a generic function cannot be defined in compiled code", "Define it outside the function.")


def _derived_ordering(wanted: str, given: str) -> Any:
    """What `total_ordering` gives a class. Apart from ties, `wanted` is either `given` or its opposite."""
    same_way, holds_on_ties = wanted[2] == given[2], wanted[3] == "e"

    def compare(a: Any, b: Any) -> Any:
        result = getattr(type(a), given)(a, b)
        if result is NotImplemented:
            return result
        result = result if same_way else not result
        if holds_on_ties == ((given[3] == "e") == same_way):
            return result
        return (result or a == b) if holds_on_ties else (result and a != b)

    return compare


_ORDERINGS = ("__lt__", "__le__", "__gt__", "__ge__")
for _given in _ORDERINGS:
    _ordered: type = functools.total_ordering(type("Ordered", (), {_given: lambda a, b: NotImplemented}))
    for _wanted in set(_ORDERINGS) - {_given}:
        implements(getattr(_ordered, _wanted))(_derived_ordering(_wanted, _given))


class _Compared:
    def __init__(self, compare: Any, obj: Any):
        self.compare, self.obj = compare, obj


def _by_sign(holds: Any) -> Any:
    return lambda a, b: holds(a.compare(a.obj, b.obj), 0)


for _name in (*_ORDERINGS, "__eq__"):
    setattr(_Compared, _name, _by_sign(getattr(operator, _name)))


@implements(functools.cmp_to_key)
def _cmp_to_key(mycmp: Any) -> Any:
    return functools.partial(_Compared, mycmp)


def _one_or_all(get: Any, keys: tuple[Any, ...]) -> Any:
    return lambda owner: get(owner, keys[0]) if len(keys) == 1 else tuple([get(owner, key) for key in keys])


@implements(operator.itemgetter)
def _item_getter(item: Any, /, *items: Any) -> Any:
    return _one_or_all(operator.getitem, (item, *items))


@implements(operator.attrgetter)
def _attribute_getter(attr: str, /, *attrs: str) -> Any:
    return _one_or_all(lambda owner, path: functools.reduce(getattr, path.split("."), owner), (attr, *attrs))


@implements(operator.methodcaller)
def _method_caller(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return lambda owner: getattr(owner, name)(*args, **kwargs)


def _call_remade(recipe: Any, owner: Any) -> Any:
    return recipe[0](*recipe[1])(owner)


@imports(operator.itemgetter, operator.attrgetter, operator.methodcaller)
def _import_getter(m: Machine, value: Any, read: Any) -> Value:
    """They only show what they hold to `pickle`."""
    return Partial(m.outside.take(_call_remade, None), (read(type(value).__reduce__),))


for _name in "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor".split():
    implements(getattr(operator, f"__i{_name}__"))(
        raw_intrinsic(lambda m, a, b, name=_name: operators.binary(m, name, a, b, in_place=True))
    )
implements(operator.concat)(lambda a, b: a + b)
implements(operator.iconcat)(lambda a, b: operator.iadd(a, b))
implements(operator.is_not)(lambda a, b: a is not b)
implements(operator.inv)(lambda a: ~a)
implements(operator.countOf)(lambda a, b: list(a).count(b))
implements(operator.indexOf)(lambda a, b: list(a).index(b))


@implements(operator.delitem)
def _delete_item(owner: Any, key: Any, /) -> None:
    del owner[key]


@implements(operator.call)
def _call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)
