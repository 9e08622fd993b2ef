"""The `lae21` command. Each subcommand imports what it needs only when it runs."""

import gc
import sys
from typing import Annotated

import typer

from lae21 import __version__
from lae21.commands.cross_correlate import cross_correlate_command
from lae21.commands.forecast import forecast_command
from lae21.commands.import_box import import_command
from lae21.commands.infer import infer_command
from lae21.commands.init import init_command
from lae21.commands.mock import mock_command
from lae21.commands.predict import predict_command
from lae21.commands.prune import prune_command
from lae21.errors import InputError
from lae21.pipeline.launch import start_quickly

app = typer.Typer(
    help="Predict the 21 cm signal of reionization from Lyman-alpha emitters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("predict")(predict_command)
app.command("cross-correlate")(cross_correlate_command)
app.command("infer")(infer_command)
app.command("forecast")(forecast_command)
app.command("mock")(mock_command)
app.command("init")(init_command)
app.command("import")(import_command)
app.command("prune")(prune_command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        typer.echo(f"lae21 {__version__}")
        raise typer.Exit


def main() -> None:
    """Run the command line. A mistake of the user's ends it with one line, and no traceback."""
    start_quickly()
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()
