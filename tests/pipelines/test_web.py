"""Catalogs of web addresses, from a server that says as little as some do."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pyarrow.parquet as pq
import pytest

from adpipe.store import listings
from tests.catalogs import all_rows, videos


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        refused = self.server.refuses and self.command == "GET"
        self.send_response(403 if refused else 200)
        self.body = self.server.files[parse_qs(urlsplit(self.path).query)["item"][0]].read_bytes()
        if self.server.has_versions:
            self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
            self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.downloads += 1
        self.wfile.write(self.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(catalog):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {str(n): catalog / f"clip-{n}.mp4" for n in range(3)}
        server.has_versions, server.refuses, server.downloads = False, False, 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def night(run_json, server, tables, tmp_path, cheap_model):
    def run(signature, status=0):
        address = f"http://127.0.0.1:{server.server_port}/it's a get.mp4"
        rows = [f"v{n},{address}?item={n}&{signature}" for n in range(3)]
        (tmp_path / "list.csv").write_text("\n".join(["id,url", *rows]))
        choice = ["--tasks", "scenes", "--model", cheap_model]
        return run_json("label", tmp_path / "list.csv", "--out", tables, *choice, status=status)

    return run


def all_written(tables):
    def text(path):
        return str(
            pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()
        )

    return "".join(text(path) for path in tables.rglob("*") if path.is_file())


@pytest.mark.parametrize("has_versions", [False, True])
def test_each_address_keeps_its_own_video_as_signatures_change(night, server, tables, has_versions):
    server.has_versions = has_versions
    night("token=SECRET'1 a")
    before = all_rows(tables)
    assert len({row["content_hash"] for row in videos(tables).values()}) == 3
    for signature in ("token=SECRET'1 a", "token=SECRET2", "token=SECRET3"):
        assert (night(signature)["decoded"], all_rows(tables)) == (0, before)
    assert len(pq.read_table(tables / "_store/index")) == 3
    assert "SECRET" not in all_written(tables)


def test_a_file_with_no_version_is_read_to_see_if_it_changed(night, server, tables):
    night("a=1")
    server.files["0"] = server.files["1"]
    night("a=1")
    assert videos(tables)["v0"]["content_hash"] == videos(tables)["v1"]["content_hash"]


def test_a_known_kind_of_signature_causes_no_download(night, server):
    server.has_versions = True
    night("X-Amz-Signature=1")
    assert (night("X-Amz-Signature=2")["skipped"], server.downloads) == (3, 3)


def test_a_refusal_shows_no_signature(night, server, tables, monkeypatch):
    monkeypatch.setattr(listings, "REFUSAL_PATIENCE_S", 0)
    server.has_versions = server.refuses = True
    record = night("sig=it's SECRET", status=1)
    assert record["failures"]["v0"].endswith("a get.mp4: the server answered 403")
    assert "SECRET" not in str(record) + all_written(tables)
