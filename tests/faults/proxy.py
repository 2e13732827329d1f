"""Stands between adpipe and the tests' own S3 server, and misbehaves on request."""

import http.client
import random
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ERRORS = {"refuse": (403, "AccessDenied"), "throttle": (503, "SlowDown")}


class Proxy(ThreadingHTTPServer):
    """`fault` is refuse, throttle or drop, and befalls `share` of the requests."""

    def __init__(self, upstream_port, seed=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream_port, self.random = upstream_port, random.Random(seed)
        self.fault, self.share = None, 0.0
        self.requests, self.faults = Counter(), 0
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.socket.close()

    def handle_error(self, request, client_address):
        """Killed clients leave broken connections."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests[self.command] += 1
        fault = proxy.fault if proxy.random.random() < proxy.share else None
        proxy.faults += bool(fault)
        if fault in ERRORS:
            status, code = ERRORS[fault]
            content = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            return self.answer(status, [("Content-Length", len(content))], content)
        # Half of the dropped requests take effect first, and only their answer is lost.
        if fault is None or (proxy.share < 1 and proxy.random.random() < 0.5):
            answer = self.forward(body)
        if fault is None:
            return self.answer(*answer)
        self.close_connection = True
        return None

    def forward(self, body):
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        headers = {k: v for k, v in self.headers.items() if k.lower() != "expect"}
        upstream.request(self.command, self.path, body, headers)
        response = upstream.getresponse()
        content = response.read()
        upstream.close()
        headers = [(k, v) for k, v in response.getheaders() if k.lower() != "transfer-encoding"]
        if not response.getheader("Content-Length"):
            headers.append(("Content-Length", len(content)))
        return response.status, headers, content

    def answer(self, status, headers, content):
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = relay
