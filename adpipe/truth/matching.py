"""Finds the video that each name in a truth file means."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from adpipe.errors import InputError
from adpipe.privacy import redact
from adpipe.store.ids import without_extension, youtube_id
from adpipe.truth.records import Truth


def _file_name(name: str) -> str:
    return redact(name).replace("\\", "/").rpartition("/")[2]


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", without_extension(_file_name(name))).casefold()


def _named_youtube_id(name: str) -> str | None:
    """Any name of eleven letters looks like an id, so "summer-sale.v2" must not count as one."""
    found = youtube_id(name)
    return found if found == name or f"[{found}]" in name or "://" in name else None


def _in_no_folder(name: str) -> str | None:
    return None if "/" in name else _loose(name)


# (key of a name, key of a video id), surest first. `a/x.mp4` never matches `b/x.mp4`.
_Key = Callable[[str], str | None]
_RULES: tuple[tuple[_Key, _Key], ...] = (
    (redact, str),
    (str, without_extension),
    (_named_youtube_id, youtube_id),
    (str, _file_name),
    (without_extension, str),
    (_in_no_folder, _loose),
    (_loose, _in_no_folder),
)


def match_names(names: Collection[str], video_ids: Collection[str]) -> dict[str, str]:
    """Name -> video id, one to one. Raises ValueError for a name that could be several videos."""
    matched: dict[str, str] = {}
    for name_key, id_key in _RULES:
        if len(matched) in (len(names), len(video_ids)):
            break
        free = defaultdict(list)
        for video_id in sorted(set(video_ids).difference(matched.values())):
            free[id_key(video_id)].append(video_id)
        for name in names:
            key = None if name in matched else name_key(name)
            if key and (found := free.pop(key, None)):
                # Files with one YouTube id are copies of one video, which counts once.
                if len(found) > 1 and id_key is not youtube_id:
                    raise ValueError(
                        f"{name!r} could be {found[0]} or {found[1]}; write its full id"
                    )
                matched[name] = found[0]
    return matched


def match_truth(truth: Truth, video_ids: Collection[str]) -> Truth:
    """The truth by video id, with its other names in `unmatched`. No match at all is an error."""
    try:
        matched = match_names(truth.videos, video_ids)
    except ValueError as error:
        raise InputError(f"{truth.location}: {error}") from None
    if not matched:
        example = f" (such as {next(iter(truth.videos))!r})" if truth.videos else ""
        raise InputError(
            f"{truth.location}: none of its videos{example} matches any of the {len(video_ids)} "
            f"at hand (such as {next(iter(video_ids), '')!r}); name each by its id, its id "
            "without the extension, or its YouTube id"
        )
    videos = {matched[name]: video for name, video in truth.videos.items() if name in matched}
    unmatched = tuple(name for name in truth.videos if name not in matched)
    return replace(truth, videos=videos, unmatched=unmatched)
