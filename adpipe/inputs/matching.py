"""Finds the video that each name in a truth file means."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from adpipe.errors import InputError
from adpipe.inputs.file_names import without_extension, youtube_id
from adpipe.inputs.text_files import video_name
from adpipe.inputs.video_truth import Truth
from adpipe.privacy import redact

_Key = Callable[[str], str | None]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).replace("\\", "/").removeprefix("./").casefold()


def _bare(name: str) -> str:
    return _folded(redact(name))


def _file_name(name: str) -> str:
    return _bare(name).rpartition("/")[2]


def _file_stem(name: str) -> str:
    return without_extension(_file_name(name))


def _named_youtube_id(name: str) -> str | None:
    """Any name of eleven letters looks like an id, so "summer-sale.v2" must not count as one."""
    found = youtube_id(name)
    return found if found == name or f"[{found}]" in name or "://" in name else None


# (key of a name, key of a video id), surest first. Only one side ever loses its folder or its
# extension: `a/x.mp4` is not `b/x.mp4`, and `x.mp4` is not `x.mov`.
_SPELLINGS: tuple[tuple[_Key, _Key], ...] = (
    (str, str),
    (str, video_name),
    (redact, str),
    (str, without_extension),
    (_named_youtube_id, youtube_id),
    (_bare, _folded),
    (_bare, _file_name),
    (_bare, _file_stem),
    (without_extension, str),
)
# Beside `x.mp4` in one file, `old/x.mp4` is another video.
_RULES = (*_SPELLINGS, (_file_name, _folded), (_file_stem, _folded))


def match_names(names: Collection[str], video_ids: Collection[str]) -> dict[str, str]:
    """Name -> video id, one to one. Raises ValueError where that takes a guess."""
    matched: dict[str, str] = {}
    for name_key, id_key in _RULES:
        if len(matched) in (len(names), len(video_ids)):
            break
        free_ids = _grouped(set(video_ids).difference(matched.values()), id_key)
        for key, alike in _grouped(set(names).difference(matched), name_key).items():
            found = free_ids.get(key)
            if not key or not found:
                continue
            ids = [*map(video_name, found)]
            if len(alike) > 1:
                raise ValueError(f"{alike[0]!r} and {alike[1]!r} could both be {ids[0]}")
            # Files with one YouTube id are copies of one video, which counts once.
            if len(found) > 1 and id_key is not youtube_id:
                raise ValueError(f"{alike[0]!r} could be {ids[0]} or {ids[1]}")
            matched[alike[0]] = found[0]
    return matched


def other_spellings(names: Collection[str], video_ids: Collection[str]) -> dict[str, str]:
    """Where several names surely mean one video: each of the others -> the surest of them."""
    left, ids = set(names), set(video_ids)
    others: dict[str, str] = {}
    surest: dict[str, str] = {}
    for name_key, id_key in _SPELLINGS:
        by_key = _grouped(ids, id_key) if left else {}
        for key, alike in _grouped(left, name_key).items():
            found = by_key.get(key, []) if key else []
            left.difference_update(alike if found else ())
            if len(found) == 1 and (len(alike) == 1 or name_key is not without_extension):
                first = surest.setdefault(found[0], alike[0])
                others |= {name: first for name in alike if name != first}
    return others


def _grouped(names: set[str], key: _Key) -> dict[str | None, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[key(name)].append(name)
    return groups


def matched_names(truth: Truth, video_ids: Collection[str]) -> dict[str, str]:
    try:
        return match_names(truth.videos, video_ids)
    except ValueError as error:
        raise InputError(f"{truth.location}: {error}; write the full id") from None


def match_truth(truth: Truth, video_ids: Collection[str]) -> Truth:
    """The truth by video id, with its other names in `unmatched`. No match at all is an error."""
    matched = matched_names(truth, video_ids)
    if not matched:
        example = f" (such as {next(iter(truth.videos))!r})" if truth.videos else ""
        raise InputError(
            f"{truth.location}: none of its videos{example} matches any of the {len(video_ids)} "
            f"at hand (such as {video_name(next(iter(video_ids), ''))!r}); name each by its id, "
            "its id without the extension, or its YouTube id"
        )
    videos = {matched[name]: video for name, video in truth.videos.items() if name in matched}
    unmatched = tuple(name for name in truth.videos if name not in matched)
    return replace(truth, videos=videos, unmatched=unmatched)
