"""Small catalogs, a cheap model for them, and tables as their readers see them."""

import json
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import pyarrow.dataset as ds
from click.testing import CliRunner

from adpipe.cli import main
from adpipe.inputs import catalogs
from adpipe.store.listings import filesystem
from adpipe.store.location import Location
from adpipe.tasks import TASKS
from adpipe.tasks.tables import open_tables
from tests.videos import make_video

SCHEMAS = open_tables(Location("")).schemas
SHOTS_S = (1.0, 1.5, 1.0)
list_catalog = partial(catalogs.list_catalog, tasks=TASKS, taken=SCHEMAS["videos"].names)


def make_clips(folder, count, first_seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(first_seed, first_seed + count)
    return [
        make_video(folder / f"clip-{seed}.mp4", SHOTS_S, (64, 36), 8, seed=seed) for seed in seeds
    ]


def upload(files, folder):
    for file in files:
        (Location.of(folder) / file.name).write(file.read_bytes())


def train_cheap_model(out: Path, seed=0):
    """Scenes from `mel` and length alone, so that no pretrained network has to load."""
    work = out.with_suffix(".work")
    scenes = [{"segment": [0, 1], "labels": ["day"]}, {"segment": [1, 3.5], "labels": ["night"]}]
    truth = {clip.name: {"annotations": scenes} for clip in make_clips(work / "clips", 4)}
    (work / "truth.json").write_text(json.dumps(truth))
    arguments = ["train", "boundary-tag", work / "clips", "--truth", work / "truth.json"]
    arguments += ["--store", work / "store", "--out", out, "--seed", seed, "--epochs", 20]
    arguments += ["--set", "features=mel,length", "--set", "hidden=8"]
    result = CliRunner().invoke(main, list(map(str, arguments)), env={"RAY_ADDRESS": None})
    assert result.exit_code == 0, result.output
    shutil.rmtree(work)
    return out


def read_table(tables, name):
    """Through pyarrow's own reading of the folder, not adpipe's."""
    folder = Location.of(tables) / name
    path = folder.url.removeprefix("s3://")
    return ds.dataset(path, filesystem=filesystem(folder.url)).to_table().to_pylist()


def all_rows(tables):
    """Every row of every table, less what differs from run to run or folder to folder."""
    return Counter(
        (
            name,
            *((k, str(v)) for k, v in row.items() if k != "uri" and not k.endswith("labelled_at")),
        )
        for name in SCHEMAS
        for row in read_table(tables, name)
    )


def videos(tables):
    return {row["video_id"]: row for row in read_table(tables, "videos")}
