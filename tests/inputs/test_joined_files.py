import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.errors import InputError
from adpipe.inputs.corrections import read_corrections
from adpipe.inputs.truth_files import by_task, read_truth
from adpipe.inputs.video_truth import TruthFiles
from adpipe.store.location import Location

SCENES, ADS = "\ufeffvideo,start,end,tags\r\n", "\ufeffvideo,start,end,category,brand\r\n"


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.sampled_from(["\r\n", ""]))
def test_however_videos_are_dealt_to_files_the_truth_is_the_same(tmp_path_factory, dealt, end):
    folder = Location.of(tmp_path_factory.mktemp("dealt"))
    rows = [f"v{n}.mp4,0,{n + 1},Dog\r\nv{n}.mp4,{n + 1},9,start|dog" for n in range(len(dealt))]
    texts = {"whole": SCENES + "\r\n".join(rows)}
    for file in set(dealt):
        own = [row for row, to in zip(rows, dealt, strict=True) if to == file]
        texts[str(file)] = SCENES + "\r\n".join([*own, rows[0]]) + end
    texts["joined"] = "".join([*texts.values()][1:]) + ADS + "v0.mp4,1,2,sponsor,Acme" + end
    for name, text in texts.items():
        (folder / name).write(text.encode())
    whole, *files, joined = (folder / name for name in texts)
    for truth in (TruthFiles.of(files), joined):
        assert read_truth(truth, "scenes").videos == read_truth(whole, "scenes").videos
    assert read_truth(joined, "sponsors").videos["v0.mp4"].sponsors == ((1, 2),)


@pytest.mark.parametrize(
    ("task", "one", "other"),
    [
        ("scenes", SCENES + "a.mp4,0,4,dog\n", SCENES + "a,0,4,cat\n"),
        ("scenes", SCENES + "a.mp4,0,4,dog\n", SCENES + "a.mp4,0,2,dog\na.mp4,2,4,dog\n"),
        ("sponsors", SCENES + "a.mp4,1,4,\n", SCENES + "a.mp4,,,\n"),
        ("sponsors", ADS + "a.mp4,1,4,sponsor,Acme\n", ADS + "a.mp4,1,4,sponsor,Bolt\n"),
        ("sponsors", ADS + "a.mp4,1,4,selfpromo,\n", ADS + "a.mp4,,,,\n"),
    ],
)
def test_a_disagreement_names_both_sides(saved, task, one, other):
    files = TruthFiles.of([saved("ann.csv", one), saved("bo.csv", other)])
    with pytest.raises(InputError, match=rf"ann.csv and \S+bo.csv disagree about the {task} of a"):
        read_truth(files, task, video_ids=["a.mp4"])
    with pytest.raises(InputError, match=r"\(from line 1\) and \S+ \(from line 3\) disagree"):
        read_truth(saved("all.csv", one + other), task, video_ids=["a.mp4"])


def test_disagreements_about_both_tasks_are_named_at_once(saved):
    texts = (f"{SCENES}a,0,4,{name}\n{ADS}a,1,4,sponsor,{name}\n" for name in "xy")
    with pytest.raises(InputError, match=r"the scenes of a\n.* the sponsors of a\n"):
        read_corrections(TruthFiles.of(saved("all.csv", "".join(texts))), ["a"])


def test_only_a_whole_file_is_said_to_be_left_out(saved, caplog):
    ads = ADS + "a,1,4,sponsor,Acme\n"
    files = [saved("both.csv", f"{SCENES}a,0,4,dog\n{ads}"), saved("ads.csv", ads + ads)]
    read_truth(TruthFiles.of(files), "scenes")
    assert caplog.messages == [f"{files[1]} holds no scenes, and is left out"]


def test_the_csv_export_as_corrections_says_what_it_lacks(saved, caplog):
    file = saved(
        "a.csv", "video_id,kind,start_s,end_s,tags,brand\na,scene,0,4,dog,\nb,sponsor,1,2,,A"
    )
    reviews = read_corrections(TruthFiles.of(file), ["a", "b"])
    assert [one[:2] for one in reviews] == [("scenes", "a"), ("sponsors", "a"), ("sponsors", "b")]
    assert caplog.messages == [f"{file} has no column code or url: its ads get none"]


def test_a_folder_is_not_called_missing(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_corrections(TruthFiles.of(tmp_path), [])


def test_a_video_may_go_on_below_a_repeated_header(saved):
    file = saved("a.csv", f"{SCENES}a,0,4,dog\n{SCENES}{SCENES}a,4,6,DOG\n{SCENES}a,x,7,cat\n")
    with pytest.raises(InputError, match="line 7: 'x' is not a number"):
        read_truth(file, "scenes")
    file.write(file.read().replace(b"x", b"6"))
    tags = [scene.tags for scene in read_truth(file, "scenes").videos["a"].scenes]
    assert tags == [("dog",), ("dog",), ("cat",)]


def test_downloads_with_no_tag_are_told_apart(saved):
    scenes = [
        saved("scenes-truth.csv", SCENES + "a,0,4,"),
        saved("renamed.csv", "video,start,end,tags,content_hash\na,0,4,,1f"),
        saved("x", "id,start,end\na,0.0,4\na,4,5"),
    ]
    sponsors = [saved("sponsors-truth.csv", SCENES + "a,0,4,"), saved("scenes", SCENES + "a,1,4,")]
    assert by_task(scenes + sponsors) == {"scenes": tuple(scenes), "sponsors": tuple(sponsors)}


def test_evaluate_scores_every_file(saved, run_json):
    files = [saved(f"{name}.csv", f"{ADS}{name},1,9,sponsor,Acme\n") for name in "ab"]
    flags = [word for file in files for word in ("--truth", file)]
    scores = run_json("evaluate", "promotions", *flags, "--pred", files[1])
    assert (scores["videos"], scores["missing_videos"], scores["brand"]) == (2, 1, 0.5)


@pytest.mark.parametrize("other", ["a", "A.MP4", "x/a", "x\\a.mp4"])
def test_one_video_may_be_spelled_in_several_ways(saved, other):
    ids, name = ["x/a.mp4", "b.mp4"], "x/a.mp4"
    file = saved("t.csv", f"{SCENES}{other},4,6,cat\n{name},0,4,dog\nb.mp4,0,1,a\nold/b.mp4,0,2,a")
    truth = read_truth(file, "scenes", video_ids=ids)
    assert truth.videos[name].scenes == ((0, 4, ("dog",)), (4, 6, ("cat",)))
    assert truth.unmatched == ("old/b.mp4",)
    assert read_corrections(TruthFiles.of(file), ids)[0].truth == truth.videos[name]
    with pytest.raises(InputError, match=r"line 3: .* overlaps .*\(line 2\)"):
        read_truth(saved("t.csv", f"{SCENES}{other},0,6,\n{name},4,9,"), "scenes", video_ids=ids)


def test_names_with_other_contents_are_other_videos(saved):
    file = saved("t.csv", "video,start,end,content_hash\nx/a.mp4,1,2,1f\na.mp4,3,4,2e\n")
    assert read_truth(file, "sponsors", video_ids=["x/a.mp4"]).unmatched == ("a.mp4",)


def test_a_pasted_name_has_plain_spaces(saved):
    file = saved("t.csv", f"{ADS}a.mp4,1,2,sponsor,Acme\u00a0Bikes\n{SCENES}a,0,1,red\u00a0car")
    scenes, ads = (review.truth for review in read_corrections(TruthFiles.of(file), ["a.mp4"]))
    assert (ads.promotions[0].brand, scenes.scenes[0].tags) == ("Acme Bikes", ("red car",))
