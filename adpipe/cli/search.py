"""The command `search`."""

import json
from dataclasses import asdict

import click

from adpipe.cli.options import json_option
from adpipe.cli.text import print_table


@click.command()
@click.argument("tables")
@click.argument("phrase", nargs=-1)
@click.option("--image", metavar="FILE", help="Find shots that look like this picture.")
@click.option("--like", metavar="VIDEO@SECONDS", help="Find shots that look like this moment.")
@click.option("--limit", type=int, default=10, show_default=True, metavar="N", help="Results.")
@json_option
def search(
    tables: str,
    phrase: tuple[str, ...],
    image: str | None,
    like: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Find moments by what is shown, said or written, best first.

    PHRASE may be in any language. No video is decoded.
    """
    from adpipe.pipelines.search import Search
    from adpipe.store.location import Location
    from adpipe.tasks.tables import open_tables

    find = Search(open_tables(Location.of(tables)))
    moments = find(" ".join(phrase) or None, Location.of(image) if image else None, like, limit)
    if as_json:
        click.echo(json.dumps({"results": list(map(asdict, moments))}))
    elif moments:
        rows = [
            [m.video_id, f"{m.start_s:.1f}", f"{m.end_s:.1f}", m.score, m.matched] for m in moments
        ]
        print_table(["Video", "From (s)", "To (s)", "Score", "Matched"], rows)
    else:
        click.echo("These tables hold nothing else to rank.")
