"""Keeps dependencies from reporting usage, and the secrets of addresses out of what is written."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote, unquote

QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_DATA_USAGE_DISABLED": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True",
}
WEB = ("http://", "https://")

# People paste passwords unescaped, so one may hold "/", "?" or "@". A port is no password.
_LOGIN = re.compile(r"([^/?:@\[]*)(?::(?!\d+(?:[/?]|$))([^@]*(?:@[^@/?]*)*))?@", re.DOTALL)
# What S3, CloudFront and Google Cloud Storage add to an address to sign it.
_SIGNING = re.compile(
    r"(x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|policy|key-pair-id|awsaccesskeyid"
    r"|googleaccessid)=",
    re.IGNORECASE,
)


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    """Sets variables for a while, and leaves the calling program's as they were."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def quiet_settings() -> dict[str, str]:
    """The variables that switch usage reports off, less those that the user has set."""
    return {name: value for name, value in QUIET_ENVIRONMENT.items() if name not in os.environ}


class _Address(NamedTuple):
    shown: str
    user: str = ""
    password: str = ""
    query: str = ""


def redact(address: str) -> str:
    """One whole address, less its login and its query. A path comes back as it is."""
    return _parse(address).shown


def identity(address: str) -> str:
    """Equal only for one file, however it is signed. It holds no secret."""
    shown, user, _, query = _parse(address)
    choosing = [pair for pair in query.split("&") if pair and not _SIGNING.match(pair)]
    if not user and not choosing:
        return shown
    hidden = repr((user, choosing)).encode(errors="backslashreplace")
    return f"{shown}?{hashlib.sha256(hidden).hexdigest()[:24]}"


def without_secrets(text: str, *addresses: str) -> str:
    """A library's message, less these addresses' passwords and queries, escaped or not."""
    for _, user, password, query in map(_parse, addresses):
        for secret in filter(None, (query, password or user)):
            for spelling in (secret, repr(secret)[1:-1], unquote(secret), escaped(secret)):
                text = text.replace(spelling, "...")
    return text


def escaped(address: str) -> str:
    """As a browser sends it: a signature's own escapes stay as they are."""
    return quote(address, safe="%/:=&?~#+!$,;'@()*[]", errors="surrogateescape")


def _parse(address: str) -> _Address:
    scheme, mark, rest = address.partition("://")
    if not mark or address.startswith("/"):
        return _Address(address)
    user = password = query = ""
    if login := _LOGIN.match(rest):
        user, password, rest = login[1], login[2] or "", rest[login.end() :]
    if address.lower().startswith(WEB):  # in an object's key, "?" is a letter like any other
        rest, _, query = rest.partition("?")
    return _Address(f"{scheme}://{rest}", user, password, query)
