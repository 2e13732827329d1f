"""`adpipe demo`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from adpipe.cli.options import json_option

if TYPE_CHECKING:
    from adpipe.outputs.videos import Video

_SHOWN_TAGS = 5


@click.command("demo")
@click.option(
    "--out",
    default="adpipe-demo",
    show_default=True,
    metavar="DIR",
    help="The folder for the catalog, its tables and its report.",
)
@json_option
def command(out: str, as_json: bool) -> None:
    """Draw a small catalog, label it with the real models, and show what was found."""
    import json

    from adpipe.cli.progress import progress_bar
    from adpipe.errors import AdpipeError
    from adpipe.pipelines.demo import demo
    from adpipe.store.location import Location

    click.echo("Drawing a catalog and labelling it. The first run downloads the models.", err=True)
    with progress_bar() as bar:
        result = demo(Location.of(out), bar)
    places = {"catalog": result.catalog, "tables": result.tables, "report": result.report}
    for video in result.videos:
        click.echo("\n".join(["", *_findings(video)]), err=as_json)
    click.echo("\n".join(["", *result.licences, ""]), err=as_json)
    if as_json:
        click.echo(json.dumps(places, default=str))
    else:
        click.echo("\n".join(f"{name.title() + ':':9}{place}" for name, place in places.items()))
    if all(video.error for video in result.videos):
        raise AdpipeError("none of the demo's videos could be labelled")


def _findings(video: "Video") -> Iterator[str]:
    from adpipe.cli.text import printable

    yield click.style(printable(video.video_id), bold=True)
    if video.error:
        yield f"  failed: {printable(video.error)}"
    for scene in video.scenes:
        tags = ", ".join(list(scene.tags)[:_SHOWN_TAGS])
        yield f"  scene    {_span(scene.start_s, scene.end_s)}  {tags}"
    for span in video.sponsors:
        said = f'{span.brand or "no listed brand"}: "{span.text[:48]}..."'
        yield f"  sponsor  {_span(span.start_s, span.end_s)}  {printable(said)}"


def _span(*times_s: float) -> str:
    return "-".join("{}:{:02}".format(*divmod(round(time_s), 60)) for time_s in times_s)
