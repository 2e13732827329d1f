"""The HTTP server of `adpipe serve`."""

import json
import socket
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from adpipe.errors import AdpipeError
from adpipe.outputs.sponsorblock import SkipIndex, answer

LOCAL_POLL_S = 0.5
REMOTE_POLL_S = 10.0

_METHODS = "GET, HEAD, OPTIONS"
_HEADERS = {
    "Allow": _METHODS,
    # The browser extension asks from another origin, and from a public page to a private address.
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": _METHODS,
    "Access-Control-Allow-Headers": "Content-Type, If-None-Match, X-CLIENT-NAME",
    "Access-Control-Allow-Private-Network": "true",
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
}


class SkipServer(ThreadingTCPServer):
    """Not an HTTPServer, which asks DNS for its own name before it listens."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, index: SkipIndex, host: str, port: int) -> None:
        self.index = index
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise AdpipeError(
                f"cannot listen on {host} port {port}: {error.strerror}. "
                "Give another --port or --host."
            ) from None

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def run(self, tell: Callable[[str], None]) -> None:
        """Serves until `shutdown`. `tell` hears of each reload of the tables."""
        stopped = threading.Event()
        threading.Thread(target=self._follow_tables, args=(stopped, tell), daemon=True).start()
        try:
            self.serve_forever(poll_interval=0.1)
        finally:
            stopped.set()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def _follow_tables(self, stopped: threading.Event, tell: Callable[[str], None]) -> None:
        last_fault = ""
        while not stopped.wait(LOCAL_POLL_S if self.index.tables.root.is_local else REMOTE_POLL_S):
            try:
                if self.index.refresh():
                    tell(f"The tables changed. Videos with sponsor spans: {len(self.index):,}.")
                last_fault = ""
            except AdpipeError as error:
                if str(error) != last_fault:
                    tell(f"Still serving the earlier rows: {error}")
                last_fault = str(error)


class _Handler(BaseHTTPRequestHandler):
    server: SkipServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        self._send(*answer(self.server.index, self.path))

    do_HEAD = do_GET

    def do_OPTIONS(self) -> None:
        self._send(HTTPStatus.OK, {})

    def do_POST(self) -> None:
        self.close_connection = True  # its body is left unread
        self._send(HTTPStatus.METHOD_NOT_ALLOWED, "adpipe's server is read-only")

    do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Requests say what someone is watching, so none is logged."""

    def _send(self, status: HTTPStatus, value: Any) -> None:
        is_json = status == HTTPStatus.OK
        body = (json.dumps(value) if is_json else value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        for name, text in _HEADERS.items():
            self.send_header(name, text)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
