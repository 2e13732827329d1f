import shutil
import threading
from types import SimpleNamespace

import pytest

from adpipe.media.jpeg import encode_jpeg
from adpipe.outputs.report import write_report
from adpipe.outputs.skip_server import SkipServer
from adpipe.outputs.sponsorblock import SkipIndex
from adpipe.store.location import Location
from adpipe.tasks.sponsors.rows import Brand, Promotion, Sponsor
from adpipe.tasks.tables import open_tables
from tests.outputs.tables import AD, BROKEN, CLEAN, MARKUP, TALK, Labelled, write_tables
from tests.videos import make_video, shot_picture

BROWSER_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Tables of five videos. Only the ad's file exists."""
    root = tmp_path_factory.mktemp("sample")
    (root / "catalog" / AD).parent.mkdir(parents=True)
    make_video(root / "catalog" / AD, shots_s=[3, 3, 3, 3])
    thumbnails = [encode_jpeg(shot_picture(0, n, (160, 90)), 75) for n in range(4)]
    videos = [
        Labelled(
            AD,
            scenes=[
                (0.0, 6.0, 0.9, {"indoor": 0.8, "outdoor": 0.2, "室内": 0.6}),
                (6.0, 9.0, 0.7, {"indoor": 0.3}),
                (9.0, 12.0, 0.8, {"logo": 0.9}),
            ],
            sponsors=[
                Sponsor(2.0, 5.0, 0.9, True, "brought to you by Acme", "Acme"),
                Sponsor(10.0, 11.0, 0.05, False, "a passing remark"),
            ],
            promotions=[
                Promotion(
                    2.0, 5.0, "sponsor", "mention", "Acme", "retail", "BIKES", "acme.com/bikes"
                )
            ],
            brands=[Brand(4.5, 5.0, "Acme", "speech", 0.9, True)],
            lines=[(0.0, 2.0, "Hello there,"), (2.0, 5.0, "brought to you by Acme")],
            thumbnails=thumbnails,
        ),
        Labelled(
            CLEAN,
            scenes=[(0.0, 3.0, 0.3, {"outdoor": 0.7}), (3.0, 12.0, 0.2, {"indoor": 0.55})],
            sponsors=[Sponsor(1.0, 2.0, 0.3, False, "not this")],
            thumbnails=thumbnails,
        ),
        Labelled(
            f"{MARKUP}.mp4",
            scenes=[(0.0, 12.0, 0.99, {MARKUP: 0.9})],
            sponsors=[Sponsor(6.0, 9.0, 0.99, True, MARKUP, MARKUP)],
            lines=[(0.0, 12.0, MARKUP)],
            thumbnails=thumbnails,
            facts={"warning": MARKUP},
        ),
        Labelled(
            TALK,
            duration_s=3700.0,
            sponsors=[Sponsor(30.0, 60.0, 0.55, True, "try Globex today")],
            lines=[(0.0, 30.0, "今天聊聊火 山 and glaciers"), (60.0, 3700.0, "Goodbye")],
            facts={"uri": f"{root}/catalog/{TALK}.en.vtt"},
        ),
        Labelled(
            BROKEN,
            duration_s=None,
            facts={"status": "failed", "error": "breaks off at 3.2 s", "sponsor_status": "not_run"},
        ),
    ]
    tables = write_tables(root / "tables", root / "catalog", videos)
    return SimpleNamespace(tables=tables, catalog=root / "catalog", videos=videos)


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="package")
def browser(program):
    playwright = pytest.importorskip("playwright.sync_api")
    executable = program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=BROWSER_FLAGS)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, and on any request to a network."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        local = ("file:", "data:", "blob:", "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request))
        yield page
    assert faults == []


@pytest.fixture
def serve():
    """Starts a server on loopback for the given tables."""
    servers = []

    def start(tables):
        server = SkipServer(SkipIndex(open_tables(Location.of(tables))), "127.0.0.1", 0)
        server.news = []
        threading.Thread(target=server.run, args=(server.news.append,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def report(sample):
    return write_report(Location.of(sample.tables), Location.of(sample.tables.parent / "report"))
