"""Running one source file on several libraries, so that no program is written twice."""

import builtins
import importlib.util


def load_with(name, replacements):
    """A private copy of module `name`, in which importing a key of `replacements` gives its value."""

    def import_replaced(imported, *context):
        return replacements[imported] if imported in replacements else __import__(imported, *context)

    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    module.__builtins__ = {**vars(builtins), "__import__": import_replaced}
    spec.loader.exec_module(module)
    return module


def load_example(name, operators, math):
    """An example that takes `grad`, `jvp` and `derivative` from `operators` instead of adc."""
    return load_with(name, {"adc": operators, "math": math})
