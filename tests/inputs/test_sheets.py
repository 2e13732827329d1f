"""What holds for every kind of list and sheet."""

import csv
import datetime as dt
import io
import json
import threading
import tracemalloc
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adpipe.errors import InputError
from adpipe.inputs import text_files
from adpipe.inputs.brands import read_brands
from adpipe.inputs.predictions import read_scene_submission, read_sponsor_submission
from adpipe.inputs.truth_files import read_truth
from adpipe.inputs.vocabulary import read_vocabulary
from adpipe.store.location import Location
from tests.catalogs import list_catalog

SIGNED = "https://ann:SECRET@cdn.example/a b.mp4?token=it's SECRET"


def ids(file, *filters):
    return [entry.video_id for entry in list_catalog(file, *filters).entries]


def sponsors(file, **options):
    videos = read_truth(file, "sponsors", **options).videos
    return {name: video.sponsors for name, video in videos.items()}


def scenes(file):
    return read_truth(file, "scenes").videos


def predicted(file):
    return list(read_sponsor_submission(file).rows)


def workbook(hidden=(), merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


def as_workbook(text):
    return workbook(data=[[], *([None, *row] for row in csv.reader(text.splitlines()))])


@pytest.fixture
def web(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Location(f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


KINDS = [
    (ids, "path,id\na.mp4,Citroën\nb.mp4,Nestlé\n", ["Citroën", "Nestlé"]),
    (sponsors, "video,start,end\nNestlé,1,2.5\n", {"Nestlé": ((1, 2.5),)}),
    (sponsors, "Nestlé,1,2.5,7\n", {"Nestlé": ((1, 2.5),)}),
    (predicted, "video,start,end\nNestlé,1,2.5\n", ["Nestlé"]),
    (read_vocabulary, "café\nTotal\n", ["café", "Total"]),
    (read_vocabulary, "id,tag\n1,café\n2,Total\n", ["café", "Total"]),
    (read_brands, "Nestlé,nestle\nTotal\n", {"Nestlé": ["nestle"], "Total": []}),
    (read_brands, "brand,aliases\nTotal,\nCitroën,c|d\n", {"Total": [], "Citroën": ["c", "d"]}),
]
FORMS = {
    "1252.csv": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": lambda text: text.replace(",", "\t").encode("utf-16"),
    "hint.csv": lambda text: f"sep=;\n{text.replace(',', ';')};;\n".encode("utf-8-sig"),
    "book.xlsx": as_workbook,
}


@pytest.mark.parametrize("place", ["disk", "web", "s3"])
def test_every_kind_in_every_form(request, tmp_path, place):
    disk = Location.of(tmp_path)
    folder = disk if place == "disk" else Location.of(request.getfixturevalue(place))
    for read, text, expected in KINDS:
        for name, save in FORMS.items():
            ((folder if place == "s3" else disk) / name).write(save(text))
            assert read(folder / name) == expected, (name, text)


@pytest.mark.parametrize(
    ("read", "name", "text", "expected"),
    [
        (ids, "m.csv", "path,a,b\nx.srt,x,y\ny.srt,id,file\n", ["x", "y"]),
        (ids, "m.csv", "path,a,b\nx,x,y\ny,id,file\n", ["x", "y"]),
        (ids, "m.csv", "rank,path\n# 1,a.mp4\n# a note, too\n#,b.mp4", ["a.mp4", "b.mp4"]),
        (ids, "m.csv", "Video\n\npath,2025,2026\na.mp4,1,2", ["a.mp4"]),
        (ids, "m.csv", "\ufeffPath,Id\na.mp4,1\n\ufeffsep=,\npath,id\nb.mp4,2", ["1", "2"]),
        (ids, "m.txt", "clip\nvideo\nsale, spring.mp4", ["clip", "sale, spring.mp4", "video"]),
        (ids, "m.csv", "path,brand\nTotal.mp4,Total\nTOTAL:,1 video\n", ["Total.mp4"]),
        (ids, "m.csv", "id,path,n\nTotal,a.mp4,5\nTotal,1,5\nTotal,,\n", ["Total"]),
        (ids, "m.txt", "a.mp4\nTotal", ["a.mp4"]),
        (ids, "m.txt", "# old.mp4\n" * 300 + "a.mp4", ["a.mp4"]),
        (sponsors, "t.csv", "brand,video,start,end\nTotal,17,0,9", {"17": ((0, 9),)}),
        (sponsors, "t.csv", "video,start,end\nTotal,0,9", {"Total": ((0, 9),)}),
        (sponsors, "t.csv", "video,start,end\na,0,9\nTotal,,", {"a": ((0, 9),), "Total": ()}),
        (predicted, "t.csv", "a,0:10,0:50\nb,0:10,0:20\nTotal,0:20,1:10", ["a", "b"]),
        (predicted, "t.csv", "a,1,2\nSubtotal,1,2\nb,3,4\nSubtotal,3,4\nTotal,4,6", ["a", "b"]),
        (read_vocabulary, "t.txt", "a\t0\nb\t1\nc\t2\nTotal\t3", ["a", "b", "c", "Total"]),
        (read_vocabulary, "t.csv", "tag,uses\na,5\nb,7\nTotal,12", ["a", "b"]),
        (read_vocabulary, "t.csv", "tag\nfood, drink\nname", ["food, drink", "name"]),
        (read_vocabulary, "t.txt", "label\t0\nname\t1", ["label", "name"]),
        (read_vocabulary, "t.txt", "sky\n\nlabel\nlogo", ["sky", "label", "logo"]),
        (read_brands, "b.txt", "Nike\nSponsor\nPuma", {"Nike": [], "Sponsor": [], "Puma": []}),
        (read_brands, "b.csv", "brand,spend\nNike,5\nTotal,9", {"Nike": [], "Total": []}),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_no_row_is_lost_and_sums_are_no_rows(saved, read, name, text, expected):
    assert read(saved(name, text)) == expected


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (ids, "x.srt,x,y\ny.srt,id,file\nz.srt,1,2", "no header"),
        (ids, "one,x\ntwo,file\nthree,y", "line 2: looks like a header, but stands below data"),
        (ids, "path,id\na.mp4,1\nid,path\n2,b.mp4", "line 3: is a second header"),
        (sponsors, "a,0,5\nvideo,start,end\nb,0,5", "line 2: 'start' is not a number"),
        (sponsors, ",1,2,300", "line 1: names no video"),
        (sponsors, "a,5,5", "line 1: ends where it starts"),
        (read_brands, "Nike\nBrand\nPuma", "line 2: looks like a header"),
        (read_vocabulary, "sky\nsea\t1\nsun\t2", "first line has no id"),
        (read_sponsor_submission, '{"a": [], "a": []}', "'a' is given twice"),
    ],
)
def test_what_could_lose_a_row_is_refused(saved, read, text, message):
    with pytest.raises(InputError, match=message):
        read(saved("f.json" if "{" in text else "f.csv", text))


def test_a_title_is_not_skipped_in_silence(saved, caplog):
    assert list(read_brands(saved("b.csv", "Brands\n\nBrand\nNike"))) == ["Nike"]
    assert "b.csv, line 3: the table starts here" in caplog.text


WORDS = st.sampled_from(["id", "file", "path", "Total", "tasks", "video", "7", "", "# 1", "a;id"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(WORDS, min_size=2, max_size=2), min_size=1, max_size=6), st.integers(0, 2))
def test_a_manifest_keeps_every_file_whatever_its_other_cells(saved, rows, place):
    paths = [f"{number}.mp4" for number in range(len(rows))]
    table = zip([["a", "b"], *rows], ["path", *paths], strict=True)
    text = "\n".join(",".join([*row[:place], path, *row[place:]]) for row, path in table)
    assert ids(saved("m.csv", text)) == paths


def test_a_workbooks_numbers_and_dates(saved):
    header = ["id", "path", "aired", "share", "note"]
    rows = [header, [17, "a.mp4", dt.date(2026, 3, 1), 0.1 + 0.2, 'a "b",\nc']]
    [entry] = list_catalog(saved("m.xlsx", workbook(ads=rows))).entries
    assert entry.video_id == "17"
    assert entry.columns == {"aired": "2026-03-01", "share": "0.3", "note": 'a "b",\nc'}


def test_a_workbooks_times_and_merged_cells(saved):
    rows = [
        ["video", "start", "end"],
        ["a", dt.time(0, 0, 0), dt.time(0, 1, 15, 500_000)],
        [None, dt.timedelta(seconds=119.5), dt.timedelta(hours=25)],
    ]
    file = saved("t.xlsx", workbook(truth=rows, merged=["A2:A3"]))
    assert sponsors(file) == {"a": ((0, 75.5), (119.5, 90_000))}
    for cell, message in ((dt.date(2026, 3, 1), "2026-03-01"), ("#REF!", "#ref!")):
        with pytest.raises(InputError, match=f"line 3: '{message}' is not a number"):
            sponsors(saved("t.xlsx", workbook(truth=[[], rows[0], ["a", cell, cell]])))


def test_several_sheets(saved):
    old, new = ([["path"], [name]] for name in ("old.mp4", "new.mp4"))
    book = workbook(notes=[["Ask Ann"]], old=old, new=new, hidden=["old"])
    assert ids(saved("m.xlsx", book)) == ["new.mp4"]
    with pytest.raises(InputError, match=r"sheets \['old', 'new'\] could be meant"):
        ids(saved("m.xlsx", workbook(old=old, new=new)))
    with pytest.raises(InputError, match="is empty"):
        ids(saved("m.xlsx", workbook()))


def test_a_parquet_list_keeps_its_names_whole(tmp_path):
    names, file = ["Acme, Inc.", "a|b", "c"], tmp_path / "t.parquet"
    row = {"video": "a", "start": 0, "end": 1, "tags": names, "brand": "Acme", "aliases": names}
    pq.write_table(pa.Table.from_pylist([row]), file)
    assert read_truth(Location.of(file), "scenes").videos["a"].scenes == ((0, 1, tuple(names)),)
    assert read_brands(Location.of(file)) == {"Acme": names}


def test_a_long_parquet_cell(tmp_path):
    pq.write_table(pa.table({"path": ["a.mp4"], "text": ["x\n" * 99_999]}), tmp_path / "m.parquet")
    [entry] = list_catalog(Location.of(tmp_path / "m.parquet")).entries
    assert entry.columns["text"].count("x") == 99_999


def test_the_dump_is_streamed(saved, web, monkeypatch):
    monkeypatch.setattr(text_files, "_SAMPLE_BYTES", 100_000)
    rows = f"aaaaaaaaaaa,1,2,sponsor,{'x' * 2000}\n" * 5000 + "bbbbbbbbbbb,3,4,sponsor,é\n"
    on_disk = saved("dump.csv", "videoID,startTime,endTime,category,description\n" + rows)
    assert sponsors(web / "dump.csv", wanted=["bbbbbbbbbbb"]) == {"bbbbbbbbbbb": ((3, 4),)}
    tracemalloc.start()
    sponsors(on_disk, wanted=["bbbbbbbbbbb"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) / 4


def test_addresses_that_differ_in_their_query(saved, web):
    saved("get.mp4")
    urls = [f"{web}/get.mp4?item={number}" for number in (1, 2, 3)]
    own = [f"https://example.org/watch?v={number}" for number in (1, 2, 3)]
    rows = "\n".join(map(",".join, zip(urls, own, strict=True)))
    entries = list_catalog(saved("m.csv", f"path,id\n{rows}")).entries
    assert [entry.video_id for entry in entries] == own
    assert [entry.media.location.url for entry in entries] == urls
    assert ids(saved("m.csv", f"path,id\n{urls[0]},{urls[0]}")) == [f"{web}/get.mp4"]
    with pytest.raises(InputError, match=r"line 2: .*add an `id` column"):
        ids(saved("m.txt", "\n".join(urls)))

    truth = saved("t.csv", f"{own[1]},0,1\n{own[0]}0,0,2\n")
    assert sponsors(truth, video_ids=own[:2]) == {own[1]: ((0, 1),)}


def test_truth_names_videos_by_address_and_keeps_no_secret(saved):
    text = f"{SIGNED},0,1\n{SIGNED.replace('a b', 'c')},0,1\nhttps://youtu.be/dQw4w9WgXcQ?si=1,0,1"
    video_ids = ["https://cdn.example/a b.mp4", "T [dQw4w9WgXcQ].mp4"]
    truth = read_truth(saved("t.csv", text), "sponsors", video_ids=video_ids)
    assert (list(truth.videos), len(truth.unmatched)) == (video_ids, 1)
    assert "SECRET" not in repr(truth) + repr(predicted(truth.location))


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (ids, f"{SIGNED},x"),
        (ids, f"path,id\na.mp4,{SIGNED}\nb.mp4,{SIGNED}"),
        (sponsors, f"video,start,end\na,{SIGNED},1"),
        (sponsors, f"video,start,end,split\na,0,1,see {SIGNED}"),
        (partial(sponsors, video_ids=[f"{SIGNED}2/x"]), f"{SIGNED.replace('a b', 'c')},0,1"),
        (scenes, f"video,start,end\n{SIGNED},0,5\n{SIGNED},1,6"),
        (scenes, json.dumps({SIGNED: {}})),
        (predicted, f"video,start,end,selected\na,0,1,{SIGNED}"),
        (predicted, json.dumps({SIGNED: [1]})),
        (read_scene_submission, json.dumps({SIGNED: 1})),
        (read_vocabulary, f"{SIGNED}\tx\ny\tz"),
    ],
)
def test_no_message_holds_a_secret(saved, read, text):
    with pytest.raises(InputError) as error:
        read(saved("f.json" if "{" in text else "f.csv", text))
    assert "SECRET" not in str(error.value)


def test_include_and_exclude_match_a_manifests_ids(saved):
    file = saved("m.csv", "path,id\na.mp4,ad-1\nb.mp4,ad-2\nc.mp4,talk-1")
    assert ids(file, ["ad-*"]) == ["ad-1", "ad-2"]
    assert ids(file, ["*.mp4"], ["AD-2"]) == ["ad-1", "talk-1"]
    assert ids(file, ["ad-*"], ["a.mp4"]) == ["ad-2"]
