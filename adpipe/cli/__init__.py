"""The command line: arguments in, progress and summaries out."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from adpipe.cli.config import read_defaults
from adpipe.errors import AdpipeError
from adpipe.lazy import resolve
from adpipe.privacy import environment, quiet_settings
from adpipe.releases import __version__

# Command -> its module here. Each imports its pipeline only when it runs.
COMMANDS = {
    "demo": "outputs",
    "check": "check",
    **dict.fromkeys(("fetch", "extract", "label"), "label"),
    **dict.fromkeys(("train", "ablate"), "train"),
    **dict.fromkeys(("evaluate", "compare"), "evaluate"),
    **dict.fromkeys(("status", "clean"), "upkeep"),
    "search": "search",
    **dict.fromkeys(("report", "export", "serve"), "outputs"),
}
# Else OpenBLAS's idle threads spin for a tenth of a second after each product.
_BLAS_SLEEPS = {"OPENBLAS_THREAD_TIMEOUT": "16"}
_OBJECTS_A_COLLECTION = 50_000


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = COMMANDS.get(cmd_name)
        return resolve(f"adpipe.cli.{module}:{cmd_name}") if module else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with environment(_BLAS_SLEEPS | quiet_settings()):
                return super().invoke(ctx)
        except AdpipeError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="adpipe")
@click.option(
    "--config",
    metavar="FILE",
    envvar="ADPIPE_CONFIG",
    help="Settings file; flags win over it.  [default: adpipe.toml, if present]",
)
@click.pass_context
def main(ctx: click.Context, config: str | None) -> None:
    """Ads, scenes, tags and repeats of video catalogs. Every path may be local or s3://."""
    ctx.default_map = read_defaults(ctx, main, config)


def run(*command: str) -> None:
    """`main` as a whole process. Collecting and freeing its modules' objects takes a second."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    statuses: list[int] = []

    @atexit.register  # first, so that it comes after every library's
    def leave() -> None:
        for status in statuses:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    try:
        main([*command, *sys.argv[1:]], prog_name="adpipe", obj={"is_whole_process": True})
    except SystemExit as end:
        statuses += [end.code] if isinstance(end.code, int) else []
        if isinstance(end.__context__, click.Abort):  # Ctrl-C waits for no thread's work
            leave()
        raise
