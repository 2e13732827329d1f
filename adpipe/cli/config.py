"""adpipe.toml, as defaults for the commands' arguments."""

from typing import Any

import click


def read_defaults(ctx: click.Context, group: click.Group) -> dict[str, Any]:
    return {}
