"""One spelling for one brand, across a catalog."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from adpipe.store.tables import Columns
from adpipe.tasks.linking import Linking
from adpipe.tasks.sponsors.brands import Brands


def respelled(catalog: Linking, brands: Brands) -> Iterator[tuple[str, dict[str, Columns]]]:
    """A brand that no list holds is spelled as most videos have it.

    The overlay keeps the own spellings of the videos that were respelled, so that they go on
    counting, and come back when the others are pruned.
    """
    published: dict[str, set[str]] = defaultdict(set)
    for table in ("brands", "promotions"):
        named = catalog.read(table, ["video_id", "brand"]).drop_null()
        for row in named.group_by(["video_id", "brand"]).aggregate([]).to_pylist():
            published[row["video_id"]].add(row["brand"])
    own = {video_id: catalog.overlay.get(video_id, names) for video_id, names in published.items()}
    uses = Counter(name for names in own.values() for name in names)
    keys = {name: brands.brand_key(name) for name in uses}
    known = {name for name in uses if brands.known.get(name)}
    ranked = sorted(uses, key=lambda name: (name in known, uses[name], name))
    usual = {keys[name]: name for name in ranked}

    catalog.overlay.clear()
    for video_id, names in own.items():
        spelled = {name: name if name in known else usual[keys[name]] for name in names}
        if any(name != spelling for name, spelling in spelled.items()):
            catalog.overlay[video_id] = sorted(names)
        if {*spelled.values()} != published[video_id] and (tables := catalog.predicted(video_id)):
            for columns in (columns for columns in tables.values() if "brand" in columns):
                columns["brand"] = [spelled.get(name, name) for name in columns["brand"]]
            yield video_id, tables
