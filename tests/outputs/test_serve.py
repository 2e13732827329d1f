import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from urllib.parse import quote

import psutil
import pytest

from adpipe.outputs.sponsorblock import SkipIndex, hash_of
from adpipe.store.location import Location
from adpipe.store.tables import shard_of
from adpipe.tasks.sponsors.rows import Sponsor
from adpipe.tasks.tables import open_tables
from tests.outputs.tables import Labelled, write_tables

ID = "dQw4w9WgXcQ"
HASH = "5f6b0b4e201f2a7e66927abb5cadeec81624dcc8efe6644b78aa182213f653a2"


def ask(port, target, method="GET"):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, f"/api/skipSegments{target}")
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def wait_until(condition):
    while not condition():
        time.sleep(0.02)


@pytest.fixture
def port(serve, sample):
    return serve(sample.tables).server_address[1]


def test_by_id_and_by_prefix(port):
    [segment] = json.loads(ask(port, f"?videoID={ID}")[1])
    assert segment == {
        "segment": [2, 5], "UUID": segment["UUID"], "category": "sponsor", "actionType": "skip",
        "videoDuration": 12, "locked": 0, "votes": 0, "description": "",
    }  # fmt: skip
    for prefix in (HASH[:4], HASH[:5].upper(), HASH):
        assert json.loads(ask(port, f"/{prefix}")[1]) == [{"videoID": ID, "segments": [segment]}]


def test_statuses(port):
    sponsor, others = quote('["intro","sponsor"]'), quote('["intro"]')
    expected = {
        f"?videoID={ID}&service=YouTube&unknown=1": 200,
        f"?videoID={ID}&category=intro&category=sponsor&actionType=skip": 200,
        f"/{HASH[:5]}?categories={sponsor}&actionTypes=%5B%22skip%22%5D": 200,
        f"?videoID={ID}&category=intro": 404,
        f"?videoID={ID}&actionType=mute": 404,
        f"/{HASH[:4]}?categories={others}": 404,
        f"/{HASH[:4]}?actionTypes={others}": 404,
        f"/{HASH[:4]}f": 404,
        "?videoID=aaaaaaaaaaa": 404,  # it has a candidate that is not selected
        "?videoID=%ff": 404,
        "/a/b": 404,
        "": 400,
        f"/{HASH[:3]}": 400,
        "/wxyz": 400,
        f"?videoID={ID}&categories=sponsor": 400,
        f"?videoID={ID}&actionTypes=5": 400,
    }
    assert {target: ask(port, target)[0] for target in expected} == expected
    assert ask(port, "", "POST")[0] == 405
    assert ask(port, f"?videoID={ID}", "HEAD")[:2] == (200, b"")


def test_a_browser_may_ask_from_another_origin_as_the_extension_does(port, page):
    fetch = """async (url) => {
        const response = await fetch(url, {headers: {"X-CLIENT-NAME": "test"}});
        return [response.status, await response.text()];
    }"""
    page.goto(f"file://{__file__}".removesuffix("test_serve.py"))
    url = f"http://127.0.0.1:{port}/api/skipSegments"
    assert ID in page.evaluate(fetch, f"{url}/{HASH[:5]}")[1]
    assert page.evaluate(fetch, f"{url}/00000")[0] == 404


@pytest.mark.parametrize(
    ("video", "duration", "spans"),
    [(ID, 12, [(2, 5)]), ("-bcdefghijk", 3725, [(30, 60)]), ("aaaaaaaaaaa", 12, [])],
)
def test_with_yt_dlps_client(port, video, duration, spans):
    yt_dlp = pytest.importorskip("yt_dlp")
    with yt_dlp.YoutubeDL({"quiet": True, "proxy": "", "cachedir": False}) as downloader:
        client = yt_dlp.postprocessor.SponsorBlockPP(downloader, api=f"http://127.0.0.1:{port}")
        _, info = client.run({"id": video, "extractor_key": "Youtube", "duration": duration})
    assert [(c["start_time"], c["end_time"]) for c in info["sponsorblock_chapters"]] == spans


def sponsored(name, end_s):
    return Labelled(name, sponsors=[Sponsor(1.0, end_s, 0.9, True)])


def test_follows_the_tables_and_outlasts_a_damaged_file(serve, tmp_path):
    name = f"{ID}.mp4"
    server = serve(write_tables(tmp_path, "/videos", []))
    port = server.server_address[1]
    assert ask(port, f"?videoID={ID}")[0] == 404

    write_tables(tmp_path, "/videos", [sponsored(name, 7.0)])
    wait_until(lambda: b"[1.0, 7.0]" in ask(port, f"?videoID={ID}")[1])

    open_tables(Location.of(tmp_path)).file("sponsors", shard_of(name)).write(b"not Parquet")
    wait_until(lambda: any("Still serving" in news for news in server.news))
    assert ask(port, f"?videoID={ID}")[0] == 200

    write_tables(tmp_path, "/videos", [Labelled(name)])
    wait_until(lambda: ask(port, f"?videoID={ID}")[0] == 404)


@pytest.mark.parametrize("gone", ["", "videos", "sponsors"])
def test_vanished_tables_are_not_taken_for_no_sponsors(serve, tmp_path, gone):
    name = f"{ID}.mp4"
    video = replace(sponsored(name, 7.0), lines=[(1.0, 7.0, "Hi")], facts={"sponsors_key": "0"})
    tables = write_tables(tmp_path / "tables", "/videos", [video])
    server = serve(tables)
    (tables / gone).rename(tmp_path / "away")
    wait_until(lambda: any("Still serving" in news for news in server.news))
    assert b"[1.0, 7.0]" in ask(server.server_address[1], f"?videoID={ID}")[1]


def test_two_copies_of_a_video_give_one_answer(tmp_path):
    write_tables(tmp_path, "/videos", [sponsored(f"{ID}.mp4", 7.0), sponsored(f"{ID}.m4a", 7.1)])
    assert len(SkipIndex(open_tables(Location.of(tmp_path))).with_prefix(hash_of(ID))[ID]) == 1


def test_a_port_in_use_is_named(run_adpipe, sample, port):
    result = run_adpipe("serve", sample.tables, "--port", port)
    assert result.exit_code == 1
    assert f"cannot listen on 127.0.0.1 port {port}" in result.stderr


def test_the_command_listens_on_loopback_until_interrupted(sample):
    command = [sys.executable, "-m", "adpipe", "serve", sample.tables, "--port", "0"]
    # A suite that was started in the background ignores SIGINT, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            announced = process.stdout.readline()
            [listener] = psutil.Process(process.pid).net_connections()
            assert f"http://127.0.0.1:{listener.laddr.port}" in announced
            assert listener.laddr.ip == "127.0.0.1"
            assert ask(listener.laddr.port, f"?videoID={ID}")[0] == 200
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 0
        finally:
            process.kill()
