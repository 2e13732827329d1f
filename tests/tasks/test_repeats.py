"""Repeats, from drawn prints and made-up embeddings: no network or decoder runs."""

import json
from itertools import count, groupby

import cv2
import numpy as np
import pyarrow as pa
import pytest

from adpipe.media.chunks import PRINT_VIEW, PRINTS_A_CHUNK
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.location import Location
from adpipe.store.vector_index import VectorIndex
from adpipe.store.vector_segments import Indexed
from adpipe.tasks.linking import Linking
from adpipe.tasks.repeats import TASK
from adpipe.tasks.task import as_rows
from tests.reels import SHOT_S, Part, pictures

WIDTH = 64
A, B = Part(1, 0, 20), Part(2, 0, 15)
_fillers = count(100)


def filler(length_s=70):
    return Part(next(_fillers), 0, length_s)


def embedding(film, shot):
    """Shots of one film are related, and all pictures a little."""
    common, of_film, own = (
        np.random.default_rng(seed).standard_normal(WIDTH)
        for seed in (0, [1, film or 0], [2, film or 0, shot])
    )
    vector = common + of_film + 0.8 * own
    return vector / np.linalg.norm(vector)


def shots_of(parts, embed):
    shown = [
        (number, part.film, int((part.start_s + step / 10) // SHOT_S))
        for number, part in enumerate(parts)
        for step in range(round(10 * (part.end_s - part.start_s)))
    ]
    runs = [(shot, len(list(steps))) for shot, steps in groupby(shown)]
    edges_s = np.cumsum([0, *(length for _, length in runs)]) / 10
    return FeatureRows(edges_s[:-1], edges_s[1:], np.array([embed(*shot[1:]) for shot, _ in runs]))


class Catalog:
    def __init__(self, root):
        self.store, self._folder = FeatureStore(root / "store"), root / "index"
        self.videos, self.overlay, self.rows = {}, {}, {}

    def add(self, video_id, *parts, embed=embedding, draw=pictures):
        grey = [cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in draw(parts, 10)]
        prints = np.array([cv2.resize(g, PRINT_VIEW[:2], None, 0, 0, cv2.INTER_AREA) for g in grey])
        # As the decoder has it, the last frame's steps all join the last part.
        chunks = np.split(prints, range(PRINTS_A_CHUNK, len(prints) - 2, PRINTS_A_CHUNK))
        for number, values in enumerate(chunks):
            rows = FeatureRows(np.zeros(len(values)), np.zeros(len(values)), values)
            self.store.write(
                FeatureRef(video_id, "prints", "0"), rows, number, values is chunks[-1]
            )
        facts = {"content_hash": video_id, "prints_key": "0", "duration_s": len(prints) / 10}
        self.videos[video_id] = facts | {"video_id": video_id}
        self._index().with_added([Indexed(video_id, "", shots_of(parts, embed))])
        return self

    def prune(self, video_id):
        for held in (self.videos, self.overlay, self.rows):
            held.pop(video_id, None)
        return self

    def link(self):
        """Each clip's airings, by its id."""
        flat = [{"video_id": v, **row} for v, rows in self.rows.items() for row in rows]
        catalog = Linking(
            self.videos,
            lambda *_: pa.Table.from_pylist(flat),
            None,
            self.overlay,
            {},
            self._index(),
        )
        for video_id, tables in TASK.link(Settings(store=self.store), catalog):
            self.rows[video_id] = as_rows(tables)["repeats"]
        self.overlay, clips = json.loads(json.dumps(self.overlay)), {}
        for video_id, rows in sorted(self.rows.items()):
            for row in rows:
                span = round(row["start_s"]), round(row["end_s"])
                assert np.allclose(span, (row["start_s"], row["end_s"]), 0, 0.31)
                clips.setdefault(row["clip_id"], []).append((video_id, *span))
        return clips

    def clips(self):
        return sorted(self.link().values())

    def _index(self):
        return VectorIndex([self._folder], WIDTH, dict.fromkeys(self.videos, ""))


@pytest.fixture
def catalog(tmp_path):
    return Catalog(Location.of(tmp_path))


def test_ads_that_always_air_together_are_parted_once_one_is_known(catalog):
    catalog.add("mon", filler(), A, B, filler()).add("tue", filler(110), A, B)
    [(first_id, together)] = catalog.link().items()
    assert together == [("mon", 70, 105), ("tue", 110, 145)]
    assert catalog.add("b", B).link() == {
        first_id: [("mon", 70, 90), ("tue", 110, 130)],
        catalog.rows["b"][0]["clip_id"]: [("b", 0, 15), ("mon", 90, 105), ("tue", 130, 145)],
    }


def test_an_ad_that_also_airs_alone_is_parted_from_its_neighbour(catalog):
    catalog.add("mon", filler(), A, B, filler(30)).add("tue", filler(110), A, B)
    assert catalog.add("wed", filler(), B, filler()).clips() == [
        [("mon", 70, 90), ("tue", 110, 130)],
        [("mon", 90, 105), ("tue", 130, 145), ("wed", 70, 85)],
    ]


def test_a_cut_down_of_brief_pieces_between_bars_is_one_airing_of_its_ad(catalog):
    pieces = [Part(1, start_s, start_s + 2, is_upright=True) for start_s in (1, 9, 6, 18)]
    catalog.add("ad", A).add("show", filler(), *pieces, filler())
    assert catalog.clips() == [[("ad", 1, 20), ("show", 70, 78)]]


@pytest.mark.parametrize("length_s", [119.9, 120, 120.1, 120.3])
def test_an_airing_at_the_end_of_a_stored_part(catalog, length_s):
    catalog.add("ad", A).add("show", filler(100), A, filler(length_s - 120))
    assert catalog.clips() == [[("ad", 0, 20), ("show", 100, 120)]]


@pytest.mark.parametrize("between", [(), (Part(None, 0, 1), filler(9))])
def test_an_ad_that_airs_twice_in_one_video(catalog, between):
    again = 90 + 10 * bool(between)
    clips = catalog.add("show", filler(), A, *between, A, filler(30)).clips()
    assert clips == [[("show", 70, 90), ("show", again, again + 20)]]


def test_a_shared_end_card_does_not_make_two_ads_one(catalog):
    card = Part(9, 0, 5)
    assert catalog.add("a", A, card).add("b", B, card).clips() == []
    assert catalog.add("show", filler(), A, card, B, card, filler(20)).clips() == [
        [("a", 0, 25), ("show", 70, 95)],
        [("b", 0, 20), ("show", 95, 115)],
    ]


def test_a_long_end_card_does_not_either(catalog):
    assert catalog.add("a", A, Part(9, 0, 10)).add("b", B, Part(9, 0, 10)).clips() == []


def test_a_brief_ad_is_no_end_card_though_a_file_ends_with_it(catalog):
    brief = Part(2, 0, 6)
    catalog.add("ad", brief).add("short", filler(34), brief).add("show", filler(125), brief)
    assert catalog.clips() == [[("ad", 0, 6), ("short", 34, 40), ("show", 125, 131)]]


@pytest.mark.parametrize("start_s", [0, 10, 20])
def test_an_ad_stays_whole_beside_a_file_of_a_part_of_it(catalog, start_s):
    ad = Part(1, 0, 30)
    catalog.add("ad", ad).add("cut", Part(1, start_s, start_s + 10)).add("show", filler(100), ad)
    assert catalog.clips() == [[("ad", 0, 30), ("cut", 0, 10), ("show", 100, 130)]]


def test_known_ads_back_to_back_in_a_short_file(catalog):
    catalog.add("a", A).add("b", B).add("break", A, B, filler(3))
    assert catalog.clips() == [[("a", 0, 20), ("break", 0, 20)], [("b", 0, 15), ("break", 20, 35)]]


def test_pruning_the_oldest_each_night_seldom_leaves_orphans(catalog):
    for day in range(4):
        catalog.add(f"day-{day}", filler(110), A).link()
    for day in range(2):
        assert len(*catalog.prune(f"day-{day}").clips()) == 3 - day
        origins = {match[2] for note in catalog.overlay.values() for match in note["matches"]}
        assert origins == {"day-3"}


def test_a_late_ad_joins_its_cut_downs_under_the_older_id(catalog):
    start, end = Part(1, 0, 7), Part(1, 10, 20)
    [older] = catalog.add("mon", filler(), start, filler(), start).link()
    assert len(catalog.add("tue", filler(), end, filler(), end).link()) == 2
    [(clip_id, airings)] = catalog.add("ad", A).link().items()
    assert (clip_id, len(airings)) == (older, 5)


def test_pruning_the_first_airing_keeps_the_others_and_their_id(catalog):
    catalog.add("ad", A).add("mon", filler(), A, filler()).add("tue", A, filler(110))
    [clip_id] = catalog.link()
    assert catalog.prune("ad").link() == {clip_id: [("mon", 70, 90), ("tue", 0, 20)]}
    catalog.overlay.clear()
    assert list(catalog.link()) == [clip_id]
    assert catalog.prune("mon").link() == {}


def test_black_frames_a_slide_and_a_presenter_are_not_repeats(catalog):
    still, black = Part(5, 0, 2, is_still=True), Part(None, 0, 8)

    def add_talk(video_id, seed):
        """All its shots look nearly the same, and so do those of any other."""
        rng = np.random.default_rng(seed)

        def draw(parts, fps):
            sway = rng.normal(0, 1.2, (20 * fps, 2)).cumsum(0)
            for image, (x, y) in zip(pictures(parts, fps), np.sin(sway / 8) * 8, strict=True):
                yield cv2.circle(image, (64 + round(x), 36 + round(y)), 14, (250, 220, 200), -1)

        def embed(film, shot):
            vector = embedding(film, shot) + rng.normal(0, 0.02, WIDTH)
            return vector / np.linalg.norm(vector)

        catalog.add(video_id, *[still] * 10, draw=draw, embed=embed)

    for number in range(2):
        add_talk(f"talk-{number}", number)
        catalog.add(f"deck-{number}", filler(5), *[still._replace(film=6)] * 5, filler(5), black)
    assert catalog.clips() == []
    add_talk("copy", 1)
    assert catalog.clips() == [[("copy", 0, 20), ("talk-1", 0, 20)]]


def test_a_match_whose_prints_are_lost_waits_for_them_alone(catalog):
    catalog.add("a", A).add("b", B).add("show", filler(100), A, B)
    [file] = catalog.store.folder("a").files()
    data = file.location.read()
    file.location.remove()
    assert catalog.clips() == [[("b", 0, 15), ("show", 120, 135)]]
    file.location.write(data)
    assert catalog.clips()[0] == [("a", 0, 20), ("show", 100, 120)]


@pytest.mark.parametrize("seed", range(3))
def test_every_airing_is_found_whatever_the_order_of_arrival(catalog, seed):
    rng, ads = np.random.default_rng(seed), {f"ad-{n}": Part(n, 0, 5 * n) for n in (2, 3, 4)}
    videos = {name: [ad] for name, ad in ads.items()}
    expected = {name: [(name, 0, ad.end_s)] for name, ad in ads.items()}
    for show in ("show-0", "show-1", "show-2"):
        videos[show] = [filler(int(rng.integers(40, 120)))]
        for name in rng.permutation(list(ads)):
            start_s = sum(part.end_s for part in videos[show])
            expected[name].append((show, start_s, start_s + ads[name].end_s))
            videos[show] += [ads[name], *[filler(6)] * int(rng.integers(2))]
    for name in rng.permutation(list(videos)).tolist():
        catalog.add(name, *videos[name])
        if rng.integers(2):
            catalog.link()
    assert catalog.clips() == list(expected.values())
