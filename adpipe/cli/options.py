"""Flags that several commands share."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class Names(click.ParamType):
    """Names with commas between them, or a list from adpipe.toml."""

    name = "NAME,..."

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, ...]:
        parts = value.split(",") if isinstance(value, str) else map(str, value)
        return tuple(dict.fromkeys(filter(None, (part.strip().lower() for part in parts))))


def _positive(kind: type) -> click.ParamType:
    return click.IntRange(min=1) if kind is int else click.FloatRange(min=0, min_open=True)


def _with_flags(command: Command, flags: list[Any]) -> Command:
    for flag in reversed(flags):
        command = flag(command)
    return command


def run_options(command: Command) -> Command:
    """Passes `options: RunOptions`."""
    settings_flags = {
        "speech_model": "Whisper weights, for videos without captions.",
        "text_model": "The BERT that embeds what `ocr` reads.",
        "ocr_models": "A folder with PaddleOCR's det/ and rec/.",
    }

    @wraps(command)
    def with_options(**arguments: Any) -> Any:
        from adpipe.encoders.feature import FeatureSettings
        from adpipe.pipelines.options import RunOptions

        def take(*names: str) -> dict[str, Any]:
            return {name: value for name in names if (value := arguments.pop(name)) is not None}

        # Tables remember these, and the next run may start in another folder.
        models = take(*settings_flags).items()
        settings = {name: os.path.abspath(m) if os.path.isdir(m) else m for name, m in models}
        settings |= take("decoder")
        chosen = take("device", "runner", "retry_failed", "hang_s", "decoder_memory_gb")
        options = RunOptions(
            FeatureSettings(**settings), given_settings=frozenset(settings), **chosen
        )
        return command(options=options, **arguments)

    return _with_flags(
        with_options,
        [
            click.option(
                "--device",
                type=click.Choice(["auto", "cuda", "cpu"]),
                default="auto",
                help="auto uses the GPUs that are there; cuda asks a cluster for them.",
            ),
            click.option(
                "--runner",
                type=click.Choice(["auto", "local", "ray"]),
                default="auto",
                help="auto uses Ray for more than a handful of videos, or if there is a cluster.",
            ),
            click.option(
                "--decoder", type=click.Choice(["pyav", "decord"]), help="[default: pyav]"
            ),
            *(
                click.option(f"--{name.replace('_', '-')}", metavar="MODEL", help=text)
                for name, text in settings_flags.items()
            ),
            click.option(
                "--retry-failed", is_flag=True, help="Try again files that failed before."
            ),
            click.option(
                "--hang-seconds",
                "hang_s",
                type=_positive(float),
                metavar="S",
                help="Give up on a decoder that makes no progress for this long.  [default: 60]",
            ),
            click.option(
                "--decoder-memory-gb",
                type=_positive(float),
                metavar="GB",
                help="Give up on a decoder that grows past this.  [default: 6]",
            ),
        ],
    )


def scope_options(command: Command) -> Command:
    """Passes `scope: Scope` and `max_failures`."""

    @wraps(command)
    def with_scope(**arguments: Any) -> Any:
        from adpipe.pipelines.options import Scope

        scope = Scope(**{name: arguments.pop(name) for name in Scope.__annotations__})
        return command(scope=scope, **arguments)

    return _with_flags(
        with_scope,
        [
            click.option("--include", multiple=True, metavar="GLOB", help="Only ids like this."),
            click.option("--exclude", multiple=True, metavar="GLOB", help="No ids like this."),
            click.option("--sample", type=_positive(int), metavar="N", help="Do only N videos."),
            click.option(
                "--max-hours",
                type=_positive(float),
                metavar="H",
                help="Then keep what is done, and leave the rest for the next run.",
            ),
            click.option("--prune", is_flag=True, help="Drop videos that have left the catalog."),
            click.option("--redo", is_flag=True, help="Do again what an older adpipe did."),
            click.option("--dry-run", is_flag=True, help="Say what would be done, and why."),
            click.option(
                "--max-failures",
                type=click.IntRange(min=0),
                metavar="N",
                help="Exit with 1 if more fail.  [default: all, a tenth and five, or 500]",
            ),
        ],
    )
