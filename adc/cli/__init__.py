"""The `adc` command."""

import click

from adc.cli.generate import COMMANDS


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="adc-autodiff", prog_name="adc")
def main() -> None:
    """Write derivatives of Python functions as plain Python that does not need adc.

    The module that you name is imported, and so runs. Name only code that you trust.
    """
