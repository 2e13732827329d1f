"""Keeps dependencies from reporting usage, and secrets out of messages."""

import os
import re

QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_DATA_USAGE_DISABLED": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True",
}

_URL_USER = re.compile(r"(\b[a-z][a-z0-9+]*://)(?:[^/\s:@]*:(?!\d+/)\S*|[^/\s]+)@", re.IGNORECASE)
_URL_QUERY = re.compile(r"(\bhttps?://[^\s?]*)\?[^\s'\"]*", re.IGNORECASE)


def switch_off_telemetry() -> None:
    """Values that the user has set are kept: instance roles need the metadata service."""
    for name, value in QUIET_ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def redact(text: str) -> str:
    """Removes passwords and signed queries from every URL in the text."""
    return _URL_QUERY.sub(r"\1", _URL_USER.sub(r"\1", text))
