"""Where outputs go, and what they leave alone."""

from itertools import pairwise
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.errors import InputError
from adpipe.outputs import folder
from adpipe.outputs.exports.chapters import unsponsored
from adpipe.outputs.exports.writing import file_names
from adpipe.outputs.folder import write_folder
from adpipe.outputs.media_links import MediaLinks
from adpipe.store.location import Location
from adpipe.tasks.sponsors.rows import Sponsor

PIECES = ["a", "A", ".", "..", "/", "../", "\\", ".mp4", ".mkv", ".edl", "s3://", "\0", "长" * 90]
IDS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join)


def test_names_mirror_the_ids():
    names = {
        "a/b.mp4": "a/b.edl",
        "Episode 1.5": "Episode 1.5.edl",
        "twin.mp4": "twin.mp4.edl",
        "twin.mkv": "twin.mkv.edl",
        "s3://bucket/x.mp4": "bucket/x.edl",
        "../../y.mp4": "_/_/y.edl",
        "/srv/z.mp4": "srv/z.edl",
    }
    assert file_names(names, ".edl") == names


@given(st.sets(IDS, max_size=12))
def test_names_stay_inside_and_apart(ids):
    paths = [PurePosixPath(name.casefold()) for name in file_names(ids, ".edl").values()]
    assert len(set(paths)) == len(ids)
    for path in paths:
        assert not path.is_absolute() and ".." not in path.parts and "\0" not in str(path)
        assert max(len(part.encode()) for part in path.parts) <= 255
        assert not set(path.parents) & set(paths)


@given(st.sets(st.integers(0, 20)), st.integers(0, 10), st.integers(11, 20))
def test_unsponsored_is_all_the_rest(edges, start, end):
    sponsors = [Sponsor(a, b, 1.0, True) for a, b in list(pairwise(sorted(edges)))[::2]]
    sponsored = {second for span in sponsors for second in range(span.start_s, span.end_s)}
    kept = [second for part in unsponsored(start, end, sponsors) for second in range(*part)]
    assert kept == [second for second in range(start, end) if second not in sponsored]


def visible(root):
    return {str(p.relative_to(root)): p.read_text() for p in root.rglob("[!.]*") if p.is_file()}


def test_a_rerun_removes_only_its_own_stale_files(tmp_path):
    (tmp_path / "mine.edl").write_text("mine")
    root = Location.of(tmp_path)
    write_folder(root, "one", [("a.edl", b"1"), ("d/b.edl", b"1")])
    write_folder(root, "other", [("a.vtt", b"1")])
    write_folder(root, "one", [("a.edl", b"2")])
    assert visible(tmp_path) == {"mine.edl": "mine", "a.edl": "2", "a.vtt": "1"}


def test_a_users_file_is_never_replaced(tmp_path):
    (tmp_path / "b.edl").write_text("mine")
    with pytest.raises(InputError, match=r"b\.edl: exists, and adpipe did not write it"):
        write_folder(Location.of(tmp_path), "one", [("a.edl", b"1"), ("b.edl", b"1")])
    assert visible(tmp_path) == {"b.edl": "mine"}


def test_an_interrupted_runs_files_are_known_as_its_own(tmp_path, monkeypatch):
    def interrupted():
        yield "a.edl", b"1"
        raise KeyboardInterrupt

    monkeypatch.setattr(folder, "_BATCH_FILES", 1)
    with pytest.raises(KeyboardInterrupt):
        write_folder(Location.of(tmp_path), "one", interrupted())
    assert visible(tmp_path) == {"a.edl": "1"}
    write_folder(Location.of(tmp_path), "one", [("b.edl", b"2")])
    assert visible(tmp_path) == {"b.edl": "2"}


@pytest.mark.parametrize(
    ("catalog", "uri", "base_url", "url"),
    [
        ("/v", "/v/a #1.mp4", None, "file:///v/a%20%231.mp4"),
        ("/v", "/v/d/a.mp4", "../v", "../v/d/a.mp4"),
        ("s3://b/v", "s3://b/v/a?.mp4", "https://h.test/m/", "https://h.test/m/a%3F.mp4"),
        ("s3://b/v/list.csv", "s3://b/v/d/a.mp4", "https://h.test", "https://h.test/d/a.mp4"),
        ("/lists/all.txt", "s3://b/v/a.mp4", "https://h.test", "https://h.test/v/a.mp4"),
        ("/l.txt", "https://me:pw@h.test/a%20b.mp4?sig=1", None, "https://h.test/a%20b.mp4"),
        ("/l.txt", "https://h.test/a%20b.mp4?sig=1", "https://i.test", "https://i.test/a%20b.mp4"),
    ],
)
def test_media_links(catalog, uri, base_url, url):
    assert MediaLinks(catalog, base_url).url(uri) == url
