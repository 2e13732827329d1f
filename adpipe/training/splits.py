"""Seeded splits by video. Copies of one file, and videos of one group, stay on one side."""

from collections import defaultdict
from collections.abc import Sequence

from adpipe.errors import InputError
from adpipe.store.formats import digest
from adpipe.training.objective import Example

_SIDES = (None, "train", "validation", "test")  # a copy follows the one that is held out most


def without_test(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The videos to learn from, and those that the truth's `split` keeps for testing."""
    sides = _given_sides(examples)
    return _part(examples, {video for video, side in sides.items() if side == "test"})


def hold_out(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Training and validation videos: as the truth's `split` says, or else about `share`."""
    sides = _given_sides(examples)
    held = {video for video, side in sides.items() if side == "validation"}
    if not held:
        wanted = round(share * len(examples))
        # Where some videos are marked for training, validation comes from the others, if any.
        free = [example for example in examples if sides[example.video_id] is None] or examples
        for family in _shuffled(_families(free), seed):
            size = len(held) + len(family)
            if len(held) < wanted and size <= 2 * wanted and size < len(examples):
                held.update(example.video_id for example in family)
    return _part(examples, held)


def folds(
    examples: Sequence[Example], count: int, seed: int
) -> list[tuple[list[Example], list[Example]]]:
    """For each fold, the videos to learn from and those to score. Each video is scored once."""
    families = _shuffled(_families(examples), seed)
    if len(families) < count:
        raise InputError(
            f"{count} folds need as many videos or groups with truth, and there are "
            f"{len(families)} (copies of one file count once)"
        )
    members: list[set[str]] = [set() for _ in range(count)]
    for family in sorted(families, key=len, reverse=True):
        min(members, key=len).update(example.video_id for example in family)
    return [_part(examples, held) for held in members]


def _part(examples: Sequence[Example], held: set[str]) -> tuple[list[Example], list[Example]]:
    return (
        [example for example in examples if example.video_id not in held],
        [example for example in examples if example.video_id in held],
    )


def _given_sides(examples: Sequence[Example]) -> dict[str, str | None]:
    """A video with no `split` of its own follows its group."""
    sides = {}
    for family in _families(examples):
        of_family = max((example.truth.split for example in family), key=_SIDES.index)
        of_copies = defaultdict(list)
        for example in family:
            of_copies[example.video.content_hash].append(example.truth.split)
        for example in family:
            own = max(of_copies[example.video.content_hash], key=_SIDES.index)
            sides[example.video_id] = own or of_family
    return sides


def _families(examples: Sequence[Example]) -> list[list[Example]]:
    """Videos that are linked by content or by group, directly or through others."""
    parents: dict[str, str] = {}

    def root(node: str) -> str:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents.setdefault(parent, parent)
            node = parents[node]
        return node

    for example in examples:
        if example.truth.group is not None:
            parents[root(example.video.content_hash)] = root(f"group {example.truth.group}")
    families = defaultdict(list)
    for example in examples:
        families[root(example.video.content_hash)].append(example)
    return list(families.values())


def _shuffled(families: list[list[Example]], seed: int) -> list[list[Example]]:
    """By content, so that renaming or reordering files changes no split."""
    return sorted(families, key=lambda f: digest(seed, min(e.video.content_hash for e in f)))
