"""Objects in Glacier. MinIO has no such class, so a proxy answers for them as S3 documents."""

import re

import pytest

from adpipe.store.location import Location
from tests import catalogs, servers
from tests.faults.proxy import Handler, Proxy

RESTORED = (
    "<RestoreStatus><IsRestoreInProgress>false</IsRestoreInProgress>"
    "<RestoreExpiryDate>2040-01-01T00:00:00.000Z</RestoreExpiryDate></RestoreStatus>"
)
RESTORING = "<RestoreStatus><IsRestoreInProgress>true</IsRestoreInProgress></RestoreStatus>"
REFUSAL = b"<Error><Code>InvalidObjectState</Code><Message>not valid</Message></Error>"


class Archive(Handler):
    """The server's `cold` maps a file's name to its class and its RestoreStatus."""

    def forward(self, body):
        cold, name = self.server.cold, self.path.rpartition("/")[2]
        if self.command == "GET" and name in cold and cold[name][1] != RESTORED:
            self.server.refused += 1
            return 403, [("Content-Length", len(REFUSAL))], REFUSAL
        status, headers, content = super().forward(body)
        if "list-type" not in self.path:
            return status, headers, content
        asked = self.headers["x-amz-optional-object-attributes"] == "RestoreStatus"
        for name, (kind, restore) in cold.items():
            listed = rf"\1<StorageClass>{kind}</StorageClass>{restore * asked}"
            pattern = rf"(/{name}</Key>.*?)<StorageClass>\w+</StorageClass>"
            content = re.sub(pattern, listed, content.decode()).encode()
        return status, [("Content-Length", len(content))], content


@pytest.fixture
def archive(s3, s3_server, monkeypatch):
    with Proxy(s3_server.port) as proxy:
        proxy.RequestHandlerClass, proxy.cold, proxy.refused = Archive, {}, 0
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        servers.forget_filesystems()
        yield proxy


def test_an_archived_video_fails_alone_until_it_is_restored(
    archive, s3, run_json, catalog, tables, cheap_model, monkeypatch
):
    monkeypatch.setattr("adpipe.pipelines.execute._MOST_FAULTS_IN_A_ROW", 1)
    catalogs.upload(catalog.iterdir(), f"{s3}/videos")
    (Location.of(s3) / "videos/tiered.mp4").write(b"never read")

    def label(*flags):
        flags += ("--tasks", "scenes", "--model", cheap_model)
        run = run_json("label", f"{s3}/videos", "--out", tables, *flags)
        rows = catalogs.videos(tables).items()
        return run["done"], {name for name, row in rows if "archived" in (row["error"] or "")}

    archive.cold = {
        "clip-0.mp4": ("GLACIER", ""),
        "clip-1.mp4": ("DEEP_ARCHIVE", RESTORING),
        "tiered.mp4": ("INTELLIGENT_TIERING", ""),  # which only reading it can tell
    }
    assert label() == (1, set(archive.cold))
    assert archive.refused == 1

    archive.cold |= {"clip-0.mp4": ("GLACIER", RESTORED), "clip-2.mp4": ("GLACIER", "")}
    assert label() == (1, {"clip-1.mp4", "tiered.mp4"})
    assert catalogs.videos(tables)["clip-2.mp4"]["warning"] is None

    assert label("--features", "image") == (1, {"clip-1.mp4", "tiered.mp4"})
    assert "archived" in catalogs.videos(tables)["clip-2.mp4"]["warning"]
    assert archive.refused == 3


def test_extract_counts_an_archived_video_as_failed_once(archive, s3, run_json, catalog, tmp_path):
    catalogs.upload(catalog.iterdir(), f"{s3}/videos")

    def extract(feature):
        flags = "--store", tmp_path / "store", "--features", feature
        run = run_json("extract", f"{s3}/videos", *flags)
        return run["done"], run["failed"], run["failed_before"]

    archive.cold = {"clip-0.mp4": ("GLACIER", "")}
    assert [extract("shots"), extract("shots")] == [(2, 1, 0), (0, 0, 1)]
    archive.cold = {"clip-1.mp4": ("GLACIER", "")}
    assert [extract("image"), extract("image")] == [(2, 1, 0), (0, 0, 1)]
    assert extract("shots") == (0, 0, 0)
    archive.cold = {}
    assert extract("image") == (1, 0, 0)
