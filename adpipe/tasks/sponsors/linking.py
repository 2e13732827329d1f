"""What the whole catalog tells of a video's ads: its airings of known commercials, and one
spelling for one brand.

The overlay keeps the own names and ads of each video that this changes, so that they go on
counting, and come back when the cause is pruned.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adpipe.inputs.video_truth import BREAK_GAP_S
from adpipe.store.overlap import overlapped
from adpipe.store.tables import Columns, Row
from adpipe.tasks.linking import Linking
from adpipe.tasks.sponsors.airings import airings_of_known, with_airings
from adpipe.tasks.sponsors.brands import Brands
from adpipe.tasks.sponsors.corrections import said_during
from adpipe.tasks.sponsors.labelling import paid_breaks
from adpipe.tasks.sponsors.rows import Promotion
from adpipe.tasks.task import Rows, as_columns, as_rows

_FACTS = [column.name for column in fields(Promotion) if column.name != "text"]


def linked(catalog: Linking, brands: Brands) -> Iterator[tuple[str, dict[str, Columns]]]:
    promotions = catalog.read("promotions", ["video_id", *_FACTS])
    notes = _lost_notes(catalog, promotions) | catalog.overlay
    listed, advertised = _names(catalog.read("brands", ["video_id", "brand"])), _names(promotions)
    own_names = {video_id: listed[video_id] | advertised[video_id] for video_id in catalog.videos}
    own_names |= {
        video_id: {*note["listed"], *filter(None, (ad["brand"] for ad in note["ads"]))}
        for video_id, note in notes.items()
    }
    spelling = _spellings(own_names, brands)
    repeats = catalog.read("repeats", ["video_id", "start_s", "end_s", "clip_id", "score"])
    involved = {video_id for video_id, names in own_names.items() if names & spelling.keys()}
    involved |= catalog.videos.keys() & {*notes, *repeats["video_id"].unique().to_pylist()}

    published = _ads(promotions, involved)
    reviewed = {
        video_id for video_id in involved if catalog.videos[video_id]["sponsors_review_key"]
    }
    own = published | {v: [Promotion(**ad) for ad in notes[v]["ads"]] for v in notes}
    airings = airings_of_known(repeats.to_pylist(), own, catalog.videos)

    def as_linked(video_id: str, ads: Sequence[Promotion]) -> list[Promotion]:
        if video_id in reviewed:
            return list(ads)
        ads = with_airings(ads, airings.get(video_id, ()), catalog.videos[video_id]["duration_s"])
        return [replace(ad, brand=spelling.get(ad.brand, ad.brand)) for ad in ads]

    catalog.overlay.clear()
    changed = []
    for video_id in sorted(involved):
        own_listed = set(notes[video_id]["listed"]) if video_id in notes else listed[video_id]
        wanted = (
            {spelling.get(name, name) for name in own_listed},
            as_linked(video_id, own[video_id]),
        )
        if wanted != (own_listed, own[video_id]):
            catalog.overlay[video_id] = _note(own_listed, map(asdict, own[video_id]))
        if wanted != (listed[video_id], published[video_id]):
            changed.append(video_id)
    for video_id, tables in zip(changed, overlapped(catalog.predicted, changed), strict=True):
        if tables:
            rows = as_rows(tables)
            if video_id in airings and video_id not in reviewed:
                ads = as_linked(video_id, [Promotion(**ad) for ad in rows["promotions"]])
                rows |= _ads_and_breaks(ads, rows)
            for row in (row for table in rows.values() for row in table if "brand" in row):
                row["brand"] = spelling.get(row["brand"], row["brand"])
            yield video_id, as_columns(rows)


def _note(listed: Iterable[str], ads: Iterable[Row]) -> dict[str, Any]:
    return {"listed": sorted(listed), "ads": [{name: ad[name] for name in _FACTS} for ad in ads]}


def _lost_notes(catalog: Linking, ads: pa.Table) -> dict[str, Any]:
    """Rows that an airing has changed say so, and the store still has the video's own."""
    notes = {}
    evidence = ads["evidence"].combine_chunks()
    rows = evidence.value_parent_indices().filter(pc.equal(evidence.flatten(), "repeat"))
    for video_id in set(ads["video_id"].take(rows).to_pylist()) - catalog.overlay.keys():
        if not catalog.videos[video_id]["sponsors_review_key"] and (
            own := catalog.predicted(video_id)
        ):
            tables = as_rows(own)
            notes[video_id] = _note(
                {row["brand"] for row in tables["brands"]}, tables["promotions"]
            )
    return notes


def _ads_and_breaks(ads: Sequence[Promotion], rows: Rows) -> Rows:
    texts = {(row["start_s"], row["end_s"]): row["text"] for row in rows["promotions"]}
    texts |= {(row["start_s"], row["end_s"]): row["text"] for row in rows["sponsors"]}

    def text(start_s: float, end_s: float) -> str:
        return texts.get((start_s, end_s)) or said_during(rows["transcripts"], start_s, end_s)

    ads = [replace(ad, text=text(ad.start_s, ad.end_s)) for ad in ads]
    breaks = paid_breaks(ads, text, BREAK_GAP_S)
    return {"promotions": list(map(asdict, ads)), "sponsors": list(map(asdict, breaks))}


def _spellings(names: Mapping[str, set[str]], brands: Brands) -> dict[Any, str]:
    """Those that change. A brand that no list holds is spelled as most videos have it."""
    uses = Counter(name for own in names.values() for name in own)
    keys = {name: brands.brand_key(name) for name in uses}
    known = {name for name in uses if brands.known.get(name)}
    usual = {keys[name]: name for name in sorted(uses, key=lambda n: (n in known, uses[n], n))}
    return {name: usual[keys[name]] for name in uses.keys() - known if usual[keys[name]] != name}


def _names(table: pa.Table) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    named = table.select(["video_id", "brand"]).drop_null()
    for row in named.group_by(["video_id", "brand"]).aggregate([]).to_pylist():
        found[row["video_id"]].add(row["brand"])
    return found


def _ads(table: pa.Table, video_ids: set[str]) -> dict[str, list[Promotion]]:
    """Without their text."""
    ads: dict[str, list[Promotion]] = {video_id: [] for video_id in video_ids}
    for row in table.filter(
        pc.is_in(table["video_id"], pa.array(video_ids, pa.string()))
    ).to_pylist():
        ads[row.pop("video_id")].append(Promotion(**row))
    return ads
