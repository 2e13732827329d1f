"""Flags that several commands share. Each passes the field of `Settings` that has its name."""

from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]

_COUNT, _AMOUNT = click.IntRange(min=1), click.FloatRange(min=0, min_open=True)


class Names(click.ParamType):
    """Names with commas between them, or a list from adpipe.toml."""

    name = "NAME,..."

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, ...]:
        parts = value.split(",") if isinstance(value, str) else map(str, value)
        return tuple(dict.fromkeys(filter(None, (part.strip().lower() for part in parts))))


def together(*flags: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add_all(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add_all


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

network_options = together(
    click.option(
        "--device",
        type=click.Choice(["auto", "cuda", "cpu"]),
        default="auto",
        help="auto uses the GPUs that are there; cuda asks a cluster for them.",
    ),
    click.option(
        "--speech-model", metavar="MODEL", help="Whisper weights, for videos without captions."
    ),
    click.option("--text-model", metavar="MODEL", help="Embeds the text that `ocr` reads."),
    click.option("--ocr-models", metavar="MODEL", help="A folder with PaddleOCR's det/ and rec/."),
)

runner_option = click.option(
    "--runner",
    type=click.Choice(["auto", "local", "ray"]),
    default="auto",
    help="auto uses Ray for more than a handful of videos, or if there is a cluster.",
)

run_options = together(
    network_options,
    runner_option,
    click.option("--decoder", type=click.Choice(["pyav", "decord"]), help="[default: pyav]"),
    click.option("--retry-failed", is_flag=True, help="Try again files that failed before."),
    click.option(
        "--hang-seconds",
        "hang_s",
        type=_AMOUNT,
        metavar="S",
        help="Give up on a decoder that makes no progress for this long.  [default: 60]",
    ),
    click.option(
        "--decoder-memory-gb",
        type=_AMOUNT,
        metavar="GB",
        help="Give up on a decoder that grows past this.  [default: 6]",
    ),
)

scope_options = together(
    click.option("--include", multiple=True, metavar="GLOB", help="Only ids like this."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="No ids like this."),
    click.option("--sample", type=_COUNT, metavar="N", help="Do only N videos."),
    click.option(
        "--max-hours",
        type=_AMOUNT,
        metavar="H",
        help="Then keep what is done, and leave the rest for the next run.",
    ),
    click.option("--prune", is_flag=True, help="Drop videos that have left the catalog."),
    click.option("--redo", is_flag=True, help="Do again what an older adpipe did."),
    click.option("--dry-run", is_flag=True, help="Say what would be done, and why."),
)
