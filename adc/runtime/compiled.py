"""What the operators return: a function that is compiled when it is called."""

from __future__ import annotations

import functools
import os
import sys
import types
from collections.abc import Callable
from typing import Any

from adc.ir.code import Code
from adc.ir.immutable import immutable
from adc.runtime import shipping
from adc.runtime.dispatch import Dispatcher, written_function
from adc.runtime.home import Address, Home
from adc.specializer import quote
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports, raw_intrinsic
from adc.specializer.values import Function, Marker, Partial, Value

BACKENDS = ("native", "python")


@immutable
class Plan(Marker):
    """An operator and its options. There is one object for each, so that a guard can compare identity."""

    operator: Callable[..., Any]
    options: Any


@functools.cache
def _plan(operator: Callable[..., Any], options: Any) -> Plan:
    return Plan(operator.__name__, operator, options)


@functools.lru_cache(maxsize=1024)
def _dispatcher(plan: Plan, backend: str, inner_plan: Plan | None, address: Address) -> Dispatcher:
    """Shared by all closures over the same code, so that a new one does not compile again."""
    return Dispatcher(plan.operator, plan.options, backend, address)


class Compiled(functools.partial):  # type: ignore[type-arg]
    """`operator(subject, options, *args, **kwargs)`, compiled. A partial, because those are called in C."""

    plan: Plan
    subject: Any
    backend: str
    dispatcher: Dispatcher

    def __new__(
        cls, operator: Callable[..., Any], subject: Any, options: Any = (), backend: str | None = None
    ) -> Compiled:
        inner = subject if isinstance(subject, Compiled) else None
        backend = backend or inner and inner.backend or os.environ.get("ADC_BACKEND") or "native"
        if backend not in BACKENDS:
            raise ValueError(f"the back end has to be 'native' or 'python', not {backend!r}")
        plan, home = _plan(operator, options), Home(written_function(subject), subject)
        dispatcher = _dispatcher(plan, backend, inner and inner.plan, Address(home))
        self = super().__new__(cls, dispatcher.entry, home, subject)
        if callable(subject):
            functools.update_wrapper(self, subject, updated=())
        self.plan, self.subject, self.backend, self.dispatcher = plan, subject, backend, dispatcher
        return self

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        function = written_function(self)
        module = getattr(getattr(function, "func", function), "__module__", None)
        if module == "__main__" and (shipped := shipping.by_value(self, function)):
            return shipped
        found: Any = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "?").split("."):
            found = getattr(found, name, None)
        if found is self:  # a decorator has replaced the function, so it goes by that name
            return self.__qualname__
        return self.from_parts()

    def from_parts(self) -> tuple[Any, ...]:
        return Compiled, (self.plan.operator, self.subject, self.plan.options, self.backend)

    def __repr__(self) -> str:
        return f"<adc {self.plan.name.strip('_')} of {getattr(self.subject, '__qualname__', self.subject)}>"


@immutable
class Operated(Partial):
    """A Compiled, inside compiled code. Its arguments are the subject and the options."""

    binds_like_a_method = True

    def quoted(self, quoter: quote.Quoter) -> Code:
        operator = self.function.namespace.names[self.function.definition.name]
        return quote.call(Compiled, quote.literal(operator), *map(quoter.spell, self.args))

    def as_written(self, m: Machine, name: str) -> Value:
        """Inside a decorated function, its own name means the function as written."""
        function = self.args[0]
        while isinstance(function, Operated):
            function = function.args[0]
        for active in [frame.function for frame in m.active if frame.function.definition.name == name]:
            if type(function) is Function and active.definition is function.definition:
                return function
            # Other decorators may stand between. The name has to be the one that its `def` binds.
            definition, reader = active.definition, m.frame.function
            is_global = definition.code and definition.code.co_qualname == name
            is_own = name in definition.free if name in reader.definition.free else is_global
            if getattr(definition.node, "decorator_list", ()) and is_own:
                if active.namespace is reader.namespace:
                    return function
        return self


@implements(Compiled)
@raw_intrinsic
def _operate(
    m: Machine, operator: Value, subject: Value, options: Value = (), backend: Value = None
) -> Value:
    return Operated(operator, (subject, options))


@imports(Compiled)
def _import_compiled(m: Machine, value: Compiled, read: Any) -> Value:
    plan = read("plan")
    return Operated(
        m.outside.take(plan.operator, None), (read("subject"), m.outside.take(plan.options, None))
    )
