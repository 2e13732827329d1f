import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adpipe.errors import InputError
from adpipe.inputs.matching import match_names
from adpipe.inputs.times import parse_seconds
from adpipe.inputs.truth_files import by_task, read_truth
from adpipe.inputs.video_truth import VideoTruth
from adpipe.store.location import Location

HEADER = "video,start,end,tags\n"
PLAIN = HEADER + "a.mp4,0,4.5,indoor|joy\na.mp4,4.5,70,sky\n"
SCENES = ((0, 4.5, ("indoor", "joy")), (4.5, 70, ("sky",)))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace(",", ", "),
        "sep=;\n" + PLAIN.replace(",", ";").replace("4.5", "4,500"),
        "Report,2024,1\n,,,\n\n" + PLAIN + ",,,\nTotal,4.5,74.5,\n",
        PLAIN.replace(HEADER, "Video ID,Start time (s),END,Labels\n"),
        PLAIN.replace("|", ";"),
        PLAIN.replace("|", ","),
        PLAIN.replace("indoor|joy", '"indoor, joy"'),
        PLAIN.replace("indoor|joy", "室内、喜悦；Indoor"),
        PLAIN.replace("4.5", "0:04.5").replace("70", "00:01:10"),
        "note,tags,end,start,video\nok,sky,70,4.5,a.mp4\n,indoor,4.5,0,a.mp4\n,joy,4.5,0,a.mp4",
        f"```csv\n{PLAIN}{HEADER}```",
        '{"a.mp4": {"annotations": [{"segment": ["4.5", 70], "labels": ["天空"]},'
        '{"segment": [0, 4.5], "labels": ["室内", "喜悦"]}]}}',
    ],
)
def test_scene_truth_as_people_save_it(saved, text):
    file = saved("truth.txt", text)
    truth = read_truth(file, "scenes", vocabulary=["sky", "indoor", "joy"])
    assert truth.videos == {"a.mp4": VideoTruth(SCENES)}
    assert (truth.tags, *by_task([file])) == (["sky", "indoor", "joy"], "scenes")


def test_whole_video_tags_groups_and_splits(saved):
    text = "video,start,end,tags,group,split\na,,,joy,Spring,\na,1,2,sky,,Dev\nb,,,,SPRING,train"
    assert read_truth(saved("t.csv", text), "scenes").videos == {
        "a": VideoTruth(((1, 2, ("sky",)),), tags=("joy",), group="Spring", split="validation"),
        "b": VideoTruth(group="Spring", split="train"),
    }


def test_sponsor_sheet(saved):
    file = saved("t.csv", "video,start,end\n'-abc,30,50\n'-abc,1,5\n'-abc,40,60\nclean,,\n")
    videos = read_truth(file, "sponsors").videos
    assert videos == {"-abc": VideoTruth(sponsors=((1, 5), (30, 60))), "clean": VideoTruth()}
    assert [*by_task([file])] == ["sponsors"]


def test_a_sheet_of_both_tasks(saved):
    file = saved("t.csv", "video_id,kind,start_s,end_s,tags\na,scene,0,9,sky\na,sponsor,2,5,\n")
    assert read_truth(file, "scenes").videos["a"].scenes == ((0, 9, ("sky",)),)
    assert read_truth(file, "sponsors").videos["a"].sponsors == ((2, 5),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "\nb,9,3,sky", r"line 5: the end \(3\) is before the start \(9\)"),
        (PLAIN + "a.mp4,60,80,sky", r"line 4: in a.mp4, .*overlaps .*\(line 3\)"),
        (PLAIN + "b,0,1,skyy", "line 4: unknown tag 'skyy'.*did you mean 'sky'"),
        (PLAIN + "b,3,3,sky", "line 4: ends where it starts"),
        (PLAIN + "b,3,,sky", "line 4: has only one of a start and an end"),
        (PLAIN + ",3,4,sky", "line 4: names no video"),
        (PLAIN + 'b,0,"1,234",sky', "line 4: '1,234' could be 1.234 or 1234"),
        (PLAIN + "b,0,4,5,sky", "line 4: has more cells than columns"),
        (PLAIN + "b,0,00:00:10:12,sky", "line 4: .*no frames"),
        (PLAIN + "b,-1,inf,sky", "line 4: '-1' is not a time"),
        (PLAIN + 'b,0,1,"sky\nc,0,1,sky', "line 4: a quote"),
        ("video,start (ms),end (ms)\nb,0,900", "line 2: its times are in ms"),
        ("video,start,end,split\nb,0,1,train\nb,1,2,test", "line 3: b has the split"),
        ("video,start,end,start\nb,0,1,2", "two columns are named 'start'"),
        ("video,start,duration\nb,5,9", "no header with the columns video,start,end"),
        ("", "is empty"),
        (HEADER, "names no video"),
        ('{"a": {"annotations": []},\n"a": {"annotations": []}}', "'a' is given twice"),
        ('{"a": {"result": []}}', "a has no `annotations`"),
        ('{"a":\n', "line 2: not valid JSON"),
        (
            '{"a": {"annotations": [\n{"segment": [0, 1], "labels": []},\n'
            '{"segment": [5, 2], "labels": []}\n]}}',
            "line 3: in a, the end",
        ),
    ],
)
def test_faults_name_the_file_and_line(saved, text, message):
    with pytest.raises(InputError, match=f"truth.txt.*{message}"):
        read_truth(saved("truth.txt", text), "scenes", vocabulary=["indoor", "joy", "sky"])


@pytest.mark.parametrize(
    "text",
    ["75.5", "75,5", "1:15.5", "00:01:15,500", "1m 15.5s", "75.5 s", "７５．５", "12:01:15.5 AM"],
)
def test_times(text):
    assert parse_seconds(text) == 75.5


def dump_row(video, start, end, votes=0, **others):
    row = {"videoID": video, "startTime": start, "endTime": end, "votes": votes, "locked": 0}
    row |= {"category": "sponsor", "actionType": "skip", "hidden": 0, "shadowHidden": 0}
    return row | {"description": 'two\n"lines"'} | others


def test_sponsorblock_dump(saved):
    one, other = "-aaaaaaaaaa", "bbbbbbbbbbb"
    rows = [
        dump_row(one, 10, 20, votes=90),
        dump_row(one, 11, 21, votes=1, locked=1),
        dump_row(one, 50, 60, votes=2),
        dump_row(one, 52, 62, votes=7),
        dump_row(one, 80, 90, votes=-1),
        dump_row(one, 100, 110, votes=-2),
        dump_row(one, 120, 130, hidden=1),
        dump_row(one, 140, 150, shadowHidden=2),
        dump_row(one, 160, 170, category="intro"),
        dump_row(one, 180, 190, actionType="mute"),
        dump_row(one, 0, 0),
        dump_row(other, 1, 2),
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    file = saved("sponsorTimes.csv", text.getvalue())

    everything = read_truth(file, "sponsors")
    assert (everything.is_dump, list(everything.videos)) == (True, [one, other])
    assert everything.videos[one].sponsors == ((11, 21), (52, 62), (80, 90))
    ours = read_truth(file, "sponsors", video_ids=[f"T [{one}].mp4"], min_votes=5)
    assert ours.videos == {f"T [{one}].mp4": VideoTruth(sponsors=((11, 21), (52, 62)))}
    assert ours.unmatched == ()


def test_deepsponsorblock_csv(saved):
    file = saved("segments.csv", '--abc,1.5,20,"10,343"\nxyz,3,4,2\n')
    assert read_truth(file, "sponsors", min_votes=11).videos == {
        "--abc": VideoTruth(sponsors=((1.5, 20),))
    }


def test_names_match_ids():
    ids = ["a.mp4", "a.mov", "x/b.mp4", "T [dQw4w9WgXcQ].webm", "c", "x/Café.mp4", "summer-sale.v1"]
    expected = {
        "a.mp4": "a.mp4",
        "x/b": "x/b.mp4",
        "dQw4w9WgXcQ": "T [dQw4w9WgXcQ].webm",
        "c.mp4": "c",
        "cafe\u0301": "x/Café.mp4",
    }
    assert match_names([*expected, "a.mkv", "y/a.mov2", "summer-sale.v2"], ids) == expected
    assert match_names(["y/b.mp4"], ids) == {}


def test_unmatched_names_are_counted_and_guesses_refused(saved):
    file = saved("t.csv", "video,start,end\na,0,1\nb,0,1\n")
    assert read_truth(file, "sponsors", video_ids=["a.mp4"]).unmatched == ("b",)
    with pytest.raises(InputError, match="none of its videos"):
        read_truth(file, "sponsors", video_ids=["c.mp4"])
    with pytest.raises(InputError, match=r"'a' could be a\.mov or a\.mp4"):
        read_truth(file, "sponsors", video_ids=["a.mp4", "a.mov"])


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text("1:,.a", max_size=4),
    lambda values: st.lists(values, max_size=3),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text('a01,;:."|\n -', max_size=30).map(HEADER.__add__)
    | st.fixed_dictionaries({"segment": JSON_VALUES, "labels": JSON_VALUES}).map(
        lambda scene: json.dumps({"a": {"annotations": [scene]}})
    )
)
def test_any_file_gives_sound_scenes_or_a_message(saved, text):
    try:
        videos = read_truth(saved("t.txt", text), "scenes").videos
    except InputError as error:
        assert "t.txt" in str(error)
    else:
        assert all(0 <= s.start_s < s.end_s for video in videos.values() for s in video.scenes)


def sponsor_truth(tmp_path, text):
    (tmp_path / "ads.csv").write_text(text)
    return read_truth(Location.of(tmp_path / "ads.csv"), "sponsors").videos["a"]


def test_marks_that_touch_are_one_break(tmp_path):
    truth = sponsor_truth(tmp_path, "video,start,end\na,0,30\na,30,60\na,63,70")
    assert (truth.sponsors, truth.promotions) == (((0, 60), (63, 70)), None)


def test_categories_make_each_row_an_ad(tmp_path):
    rows = "a;0;30;Sponsor;Acme;N/A\na;33;60;sponsor;;TEN\na;90;99;Self-promo;;"
    truth = sponsor_truth(tmp_path, f"Video;Start;End;Category;Advertiser;Code\n{rows}")
    assert truth.sponsors == ((0, 60),)
    assert [ad[2:5] for ad in truth.promotions] == [
        ("sponsor", "Acme", ""), ("sponsor", "", "TEN"), ("selfpromo", "", ""),
    ]  # fmt: skip
    with pytest.raises(InputError, match="line 3: the category is sponsor or selfpromo, not"):
        sponsor_truth(tmp_path, "video,start,end,category\na,0,9,sponsor\na,20,30,intro")
