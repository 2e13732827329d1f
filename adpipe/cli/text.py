"""Small pieces of what the commands print. Users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence

import click


def stage_line(stage_seconds: Mapping[str, float]) -> str:
    stages = sorted(stage_seconds.items(), key=lambda item: -item[1])
    shown = [stage for stage in stages if stage[1] >= 0.05] or stages[:1]
    return ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in shown)


def printable(text: str) -> str:
    """File names can hold line ends and a terminal's control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints nothing for a table with no rows."""
    from rich.console import Console
    from rich.table import Table

    rows = list(rows)
    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for heading, example in zip(headings, rows[0], strict=True):
        justify = "left" if isinstance(example, str) else "right"
        table.add_column(heading, justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*map(_cell, row))
    # Tags and ids are the user's text, never markup.
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(table)
    click.echo(captured.get())  # which, unlike rich, can print Chinese under cron's ASCII locale


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "-" if value is None else "".join(c if c.isprintable() else " " for c in str(value))
