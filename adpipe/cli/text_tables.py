"""Plain tables of figures on stdout."""

from collections.abc import Iterable, Sequence

import click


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
