import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.privacy import QUIET_ENVIRONMENT, identity, redact, without_secrets
from adpipe.store.location import Location


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:pw@example.org/a.mp4?X-Amz-Signature=abc", "https://example.org/a.mp4"),
        ("HTTP://host/it's a b.mp4?sig=x'y z", "HTTP://host/it's a b.mp4"),
        ("https://me:pw@host/logo@2x.mp4?to=me@example.org", "https://host/logo@2x.mp4"),
        ("https://token@host/a.mp4", "https://host/a.mp4"),
        ("s3://AKIA:ab/c@d@bucket/x.mp4", "s3://bucket/x.mp4"),
        ("http://host:9000/logo@2x.mp4", "http://host:9000/logo@2x.mp4"),
        ("http://[::1]:9000/logo@2x.mp4", "http://[::1]:9000/logo@2x.mp4"),
        ("s3://bucket/why?.mp4", "s3://bucket/why?.mp4"),
        ("/videos/http://a@b/c?.mp4", "/videos/http://a@b/c?.mp4"),
    ],
)
def test_an_address_is_shown_less_its_secrets(address, shown):
    assert redact(address) == shown


@given(st.text(), st.text("ab/?#:' %"))
def test_no_query_or_password_is_shown_or_kept(query, password):
    address = f"https://me:SECRET{password}@host/a b'.mp4?SECRET{query}"
    assert str(Location.of(address)) == "https://host/a b'.mp4"
    assert "SECRET" not in identity(address) + without_secrets(f"at {address}: no", address)


def test_a_query_tells_files_apart_and_a_known_signature_does_not():
    one, other = (f"https://host/get.mp4?item={item}" for item in (1, 2))
    assert identity(one) != identity(other)
    assert identity(one) == identity(f"{one}&X-Amz-Date=1&X-Amz-Signature=a")
    assert identity("https://host/a.mp4?Expires=1&Signature=a") == "https://host/a.mp4"


def test_importing_and_calling_change_no_variable(tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nhello\n")
    code = """if True:
        import os, sys
        before = dict(os.environ)
        import adpipe, adpipe.api.video, adpipe.cli
        assert os.environ == before
        adpipe.label(sys.argv[1])
        assert not {*sys.argv[2:]} & os.environ.keys()
    """
    ours = [*QUIET_ENVIRONMENT, "AWS_EC2_METADATA_DISABLED"]
    bare = {name: value for name, value in os.environ.items() if name not in ours}
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.srt", *ours], env=bare, check=True)


def test_commands_leave_the_instance_role_to_aws_own_rules():
    assert not [name for name in QUIET_ENVIRONMENT if name.startswith("AWS")]
