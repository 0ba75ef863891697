"""What can be wrong with a model, a file or a question."""

from adc.staging import not_compiled


class ModelError(ValueError):
    """A model or a question about it makes no sense. The other errors are kinds of this one."""


class FormatError(ModelError):
    """A file is truncated, inconsistent, or uses something that adc does not support."""


class Impossible(ModelError):
    """No assignment that agrees with the evidence has any weight."""


class TooLarge(ModelError):
    """No exact method fits the limits."""


def only_outside() -> None:
    not_compiled(
        "inside compiled code a model has only `with_tables`, `log_partition` and `log_likelihood`",
        "Ask this outside the compiled function. A marginal is exp of a difference of two `log_partition`s.",
    )
