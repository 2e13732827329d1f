"""Holds every request to the tests' own S3 server for a while, as a distant one would, and counts.

It parses as little as it can, since its CPU time is taken from the run that is being timed.
"""

import asyncio
import re
import threading
from collections import Counter

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


class Delay:
    """`requests` counts by (kind, path). The kinds are HTTP's methods, and LIST.

    `in_turn` is the longest chain of requests of which each came after the last was let through.
    """

    def __init__(self, upstream_port, delay_s):
        self.upstream_port, self.delay_s = upstream_port, delay_s
        self.requests, self.in_turn = Counter(), 0
        self.loop = asyncio.new_event_loop()
        listening = self.loop.create_server(lambda: _Client(self), "127.0.0.1", 0, backlog=1024)
        # In its own thread from the start: a browser's tests leave a loop running in this one.
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self._server = asyncio.run_coroutine_threadsafe(listening, self.loop).result()
        self.endpoint = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.loop.call_soon_threadsafe(self._server.close)
        self.loop.call_soon_threadsafe(self.loop.stop)

    def by_kind(self, *folders):
        """Those whose path holds any of these, or all."""
        kinds = Counter()
        for (kind, path), count in self.requests.items():
            kinds[kind] += count * any(folder in path for folder in folders or [""])
        return +kinds


class _Client(asyncio.Protocol):
    def __init__(self, proxy):
        self._proxy, self._upstream = proxy, None
        self._unsent, self._body_left, self._is_open = b"", 0, False

    def connection_made(self, transport):
        self.transport = transport
        self._connecting = self._proxy.loop.create_task(self._connect())

    async def _connect(self):
        address = "127.0.0.1", self._proxy.upstream_port
        self._upstream, _ = await self._proxy.loop.create_connection(
            lambda: _Server(self), *address
        )
        self.data_received(b"")

    def connection_lost(self, error):
        self._connecting.cancel()
        if self._upstream:
            self._upstream.close()

    def data_received(self, data):
        self._unsent += data
        if self._is_open:
            self._send()
        elif self._upstream and not self._body_left and b"\r\n\r\n" in self._unsent:
            proxy, head = self._proxy, self._unsent.partition(b"\r\n\r\n")[0]
            method, path = head.decode().split(" ", 2)[:2]
            proxy.requests["LIST" if "list-type" in path else method, path.replace("%2F", "/")] += 1
            length = _LENGTH.search(head)
            self._body_left = len(head) + 4 + (int(length[1]) if length else 0)
            proxy.loop.call_later(proxy.delay_s, self._release, proxy.in_turn + 1)

    def _release(self, turn):
        self._proxy.in_turn = max(self._proxy.in_turn, turn)
        self._send()

    def _send(self):
        self._upstream.write(self._unsent)
        self._body_left -= len(self._unsent)
        self._unsent, self._is_open = b"", self._body_left > 0


class _Server(asyncio.Protocol):
    def __init__(self, client):
        self._client = client

    def data_received(self, data):
        self._client.transport.write(data)

    def connection_lost(self, error):
        self._client.transport.close()
