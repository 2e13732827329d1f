import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adpipe.errors import InputError
from adpipe.inputs.catalogs import entry_for_file
from adpipe.inputs.file_names import youtube_id
from adpipe.store.listings import filesystem
from adpipe.store.location import Location
from tests.catalogs import list_catalog


def pairs(catalog):
    return {e.video_id: e.captions and e.captions.location.name for e in catalog.entries}


@pytest.fixture
def folder(saved, tmp_path):
    def make(*names):
        for name in names:
            saved(name)
        return Location.of(tmp_path)

    return make


def test_folder_ids_captions_and_ignored_files(folder):
    root = folder(
        "Talk v1.2 [dQw4w9WgXcQ].webm", "Talk v1.2 [dQw4w9WgXcQ].en.vtt", "sub/A.MP4", "sub/A.SRT",
        "sub/b.mp3", "sub/b.mp3.srt", "abc.en.vtt", "abc.de.vtt", "this.is.it.mp4",
        "this.is.it.srt",
        "sub/._A.MP4", ".trash/x.mp4", "sub/A.edl", "c.mp4.part", "tables/_store/x.mp4",
    )  # fmt: skip
    catalog = list_catalog(root, skip=[root / "tables", root.parent])
    assert list(pairs(catalog).items()) == [
        ("Talk v1.2 [dQw4w9WgXcQ].webm", "Talk v1.2 [dQw4w9WgXcQ].en.vtt"),
        ("abc", "abc.en.vtt"),
        ("sub/A.MP4", "A.SRT"),
        ("sub/b.mp3", "b.mp3.srt"),
        ("this.is.it.mp4", "this.is.it.srt"),
    ]
    assert catalog.ignored == 5
    assert catalog.entries[1].media is None


@pytest.mark.parametrize(
    ("best", "other"),
    [
        ("en.srt", "de.vtt"),
        ("ja-orig.vtt", "de.vtt"),
        ("en.vtt", "en.srt"),
        ("en.vtt", "en-GB.vtt"),
        ("srt", "en.forced.srt"),
    ],
)
def test_choice_among_caption_files(folder, best, other):
    root = folder("a.mp4", f"a.{best}", f"a.{other}")
    assert pairs(list_catalog(root)) == {"a.mp4": f"a.{best}"}
    assert entry_for_file(root / "a.mp4").captions.location.name == f"a.{best}"


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["*.mp4"], [], {"a.mp4": "a.en.vtt", "old/b [x].mp4": None}),
        ([], ["old"], {"a.mp4": "a.en.vtt", "c.MOV": None}),
        (["old/**/*.mp4", "*.mov"], [], {"old/b [x].mp4": None, "c.MOV": None}),
        ([], ["a.mp4", "b [x].mp4"], {"c.MOV": None}),
        (["a*"], ["*.en.vtt"], {"a.mp4": "a.de.vtt"}),
    ],
)
def test_include_and_exclude(folder, include, exclude, expected):
    root = folder("a.mp4", "a.en.vtt", "a.de.vtt", "old/b [x].mp4", "c.MOV")
    assert pairs(list_catalog(root, include, exclude)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_undecodable_names_give_valid_ids(folder):
    [entry] = list_catalog(folder(os.fsdecode(b"caf\xe9?#%\n.mp4"))).entries
    assert entry.video_id == "caf\\xe9?#%\n.mp4"
    assert entry.uri.encode().endswith(entry.video_id.encode())
    assert entry.media.location.read() == b"x"


def test_missing_and_empty_catalogs(folder):
    with pytest.raises(InputError, match="no such file or folder"):
        list_catalog(folder() / "nowhere")
    with pytest.raises(InputError, match="empty"):
        list_catalog(folder())
    with pytest.raises(InputError, match=r"no videos.*1 ignored"):
        list_catalog(folder("notes.doc"))


def test_text_manifest(folder, saved):
    root = folder("v/a.mp4", "v/a.en.vtt", "v/b.en.srt", "#1.mp4", "lists/video (1).mp4")
    lines = ["video (1).mp4", "# old.mp4", "", "../v/a.mp4 ", "../v/a.en.vtt", r"..\v\b.en.srt"]
    catalog = list_catalog(
        saved("lists/m.txt", "\r\n".join([*lines, f'"{root}/#1.mp4"', "gone.mp4"]))
    )
    assert pairs(catalog) == {
        "video (1).mp4": None,
        "../v/a.mp4": "a.en.vtt",
        r"..\v\b": "b.en.srt",
        f"{root}/#1.mp4": None,
        "gone.mp4": None,
    }
    assert [e.problem for e in catalog.entries if e.problem] == [
        f"{root}/lists/gone.mp4: no such file"
    ]


@pytest.mark.parametrize("separator", ",;\t")
def test_sheet_manifest(folder, saved, separator):
    folder("a.mp4", "b.mp4", "words.srt")
    text = "Spring ads\n\nID,Path,Tasks,Status,page,captions_uri\n"
    text += "007,a.mp4,Scenes,'=live,https://example.org/watch?v=abc,words.srt\n,,,,,\n,b.mp4\n"
    first, second = list_catalog(saved("m.csv", text.replace(",", separator))).entries
    assert (first.video_id, first.tasks) == ("007", ("scenes",))
    assert first.columns == {"manifest_Status": "=live", "page": "https://example.org/watch?v=abc"}
    assert first.captions.location.name == "words.srt"
    assert (second.video_id, second.tasks, second.problem) == ("b.mp4", None, None)


def test_parquet_manifest(folder, tmp_path):
    root = folder("a.mp4")
    table = pa.table({"uri": ["a.mp4"], "id": [7], "tasks": [["scenes", "sponsors"]], "n": [None]})
    pq.write_table(table, tmp_path / "m.parquet")
    [entry] = list_catalog(root / "m.parquet").entries
    assert (entry.video_id, entry.tasks, entry.columns) == ("7", ("scenes", "sponsors"), {"n": ""})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "id,path\n1,a.mp4\n1,b.mp4", "line 3: duplicate id '1', as on line 2"),
        ("m.txt", "a.mp4\na.mp4", "line 2: duplicate id 'a.mp4'"),
        ("m.csv", "path,tasks\na.mp4,scene", "line 2: .*did you mean 'scenes'"),
        ("m.csv", "path,id\nsale, spring.mp4,1", "line 2: has more cells than columns"),
        ("m.csv", "id,path\n1,", "line 2: names no file"),
        ("m.csv", "clip,owner\na.mp4,ann", "no header with the columns path"),
        ("m.csv", "path\n", "empty"),
        ("m.parquet", "path", "not a Parquet file"),
        ("m.xlsx", "PK\3\4", "not a workbook"),
    ],
)
def test_bad_manifests(saved, name, text, message):
    with pytest.raises(InputError, match=message):
        list_catalog(saved(name, text))


def test_a_manifest_on_s3_makes_no_request_per_video(s3, monkeypatch):
    bucket = Location.of(s3)
    paths = [f"ads/{number}/video.mp4" for number in range(120)]
    fs = filesystem(bucket.url)
    fs.pipe({f"{s3}/{path}": b"x" for path in [*paths, "ads/0/video.en.vtt"]})
    (bucket / "m.txt").write("\n".join([*paths, f"{s3}/ads/gone.mp4"]).encode())
    calls, call = [], type(fs)._call_s3
    monkeypatch.setattr(type(fs), "_call_s3", lambda *a, **k: calls.append(a[1]) or call(*a, **k))

    catalog = list_catalog(bucket / "m.txt")
    assert 0 < len(calls) < 15
    assert sum(bool(entry.media) for entry in catalog.entries) == 120
    assert pairs(catalog)["ads/0/video.mp4"] == "video.en.vtt"
    assert "no such file" in catalog.entries[-1].problem
    assert pairs(list_catalog(bucket / "ads/0")) == {"video.mp4": "video.en.vtt"}


def test_signed_urls_are_read_and_never_shown(s3, saved):
    video = Location.of(s3) / "a b.mp4"
    video.write(b"media")
    signed = filesystem(video.url).sign(video.url)
    [entry] = list_catalog(saved("m.txt", signed)).entries
    assert entry.video_id == entry.uri == signed.partition("?")[0]
    assert (entry.media.size, entry.media.location.read()) == (5, b"media")
    assert "Signature" not in repr(entry)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("x/Talk [Official_MV] [-bcdefghijk].f137.mp4", "-bcdefghijk"),
        ("x/dQw4w9WgXcQ.en.vtt", "dQw4w9WgXcQ"),
        ("dQw4w9WgXcQ", "dQw4w9WgXcQ"),
        ("https://www.youtube.com/watch?t=1&v=dQw4w9WgXcQ", "dQw4w9WgXcQ"),
        ("[dQw4w9WgXcQ]/holiday.mp4", None),
        ("dQw4w9WgXcQ2.mp4", None),
    ],
)
def test_youtube_id(name, expected):
    assert youtube_id(name) == expected
