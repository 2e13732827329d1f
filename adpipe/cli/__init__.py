"""The command line: arguments in, progress and summaries out."""

import sys
from typing import Any

import click

from adpipe import __version__
from adpipe.cli.config import read_defaults
from adpipe.errors import AdpipeError
from adpipe.lazy import resolve
from adpipe.privacy import environment, quiet_settings

# Each is adpipe/cli/<name>.py, which imports its pipeline only when it runs.
COMMANDS = (
    "demo", "fetch", "extract", "label", "train", "ablate", "evaluate", "compare",
    "status", "clean", "report", "export", "serve",
)  # fmt: skip


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve(f"adpipe.cli.{cmd_name}:command") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with environment(quiet_settings()):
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
    """Scenes, tags and sponsor reads for video catalogs. Every path may be local or s3://."""
    ctx.default_map = read_defaults(ctx, main, config)


def run_job(command: str) -> None:
    """What jobs/<command>.py does."""
    main([command, *sys.argv[1:]], prog_name="adpipe")
