"""`adpipe serve`."""

from contextlib import suppress

import click


@click.command()
@click.argument("tables")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Anyone who can reach it can read the spans.",
)
def command(tables: str, port: int, host: str) -> None:
    """Serve the sponsor spans to SponsorBlock's clients, read-only."""
    from adpipe.outputs.skip_index import SkipIndex
    from adpipe.outputs.skip_server import SkipServer
    from adpipe.store.location import Location
    from adpipe.store.tables import Tables

    index = SkipIndex(Tables(Location.of(tables)))
    with SkipServer(index, host, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Serving at {server.url} (Ctrl-C stops it)")
        click.echo(f"Videos with sponsor spans: {len(index):,}.", err=True)
        if not len(index):
            click.echo("A video is served only if its file name holds its YouTube id.", err=True)
        server.run(lambda news: click.echo(news, err=True))
