"""What a recipe declares; its settings as a user writes them; and the tags that `--init` keeps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, get_args, get_origin

import numpy as np
from pydantic import ValidationError

from adpipe.errors import InputError
from adpipe.inputs.video_truth import Truth
from adpipe.inputs.vocabulary import distinct_tags, same_tag_key
from adpipe.lazy import resolve
from adpipe.models.model import Model, ModelKind, S, Trained
from adpipe.recipes import RECIPES
from adpipe.training.training import Training


@dataclass(frozen=True)
class Recipe(Generic[S]):
    task: str  # "scenes" or "sponsors"
    model: ModelKind[S]
    features: Callable[[S], Sequence[str]]  # those to extract; upstreams and `probe` come too
    train: Callable[[Training[S]], Trained]
    optional_features: Sequence[str] = ()  # never extracted for it, but used where stored
    takes_initial: bool = False  # `train` starts from `training.initial`; else --init is refused
    # The weights whose first axis runs through the tags, once or more: --init keeps tags by them.
    tag_weights: Sequence[str] = ()


def get_recipe(name: str) -> Recipe[Any]:
    if name not in RECIPES:
        raise InputError(f"unknown recipe {name!r}; choose from {', '.join(RECIPES)}")
    return resolve(RECIPES[name])


def parse_settings(kind: type[S], pairs: Sequence[str], base: S | None = None) -> S:
    """A user's `key=value` pairs are laid over `base`, and a later one over an earlier."""
    values = dict(base or {})
    for pair in pairs:
        written, equals, text = (part.strip() for part in pair.partition("="))
        name = written.lower().replace("-", "_")
        if not equals:
            raise InputError(f"--set {pair}: write key=value")
        if name not in kind.model_fields:
            known = "\n  ".join(as_pairs(kind().model_dump()))
            raise InputError(f"--set {pair}: no such setting. The recipe has:\n  {known}")
        values[name] = _value(text, kind.model_fields[name].annotation)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        which = as_pairs({name: values[name] for name in map(str, fault["loc"][:1])}) or pairs
        raise InputError(f"--set {' '.join(which)}: {fault['msg']}") from None


def as_pairs(values: Mapping[str, Any]) -> list[str]:
    """The inverse of `parse_settings`."""
    return [
        f"{name}={','.join(map(str, value)) if isinstance(value, list | tuple) else value}"
        for name, value in values.items()
    ]


def _value(text: str, annotation: Any) -> Any:
    kinds = (annotation, *get_args(annotation))
    if type(None) in kinds and text.lower() in ("", "none"):
        return None
    if any(get_origin(kind) in (tuple, list) for kind in kinds):
        return [part for part in (p.strip(" '\"") for p in text.strip("[]").split(",")) if part]
    return text


def tags_to_train(truth: Truth, initial_tags: Sequence[str]) -> list[str]:
    """Not those of `--init`'s model that the truth never uses: it does not say they are absent."""
    videos = truth.videos.values()
    used = {tag for video in videos for scene in video.scenes for tag in scene.tags}
    used.update(tag for video in videos for tag in video.tags)
    known = distinct_tags(initial_tags)
    return [tag for tag in truth.tags if tag in used or same_tag_key(tag) not in known]


def model_tags(
    truth: Truth, initial_tags: Sequence[str], is_given: bool, note: Callable[[str], None]
) -> list[str]:
    """The vocabulary if it `is_given`; otherwise the truth's tags, then the initial model's."""
    ours = distinct_tags(truth.tags)
    others = [tag for tag in initial_tags if same_tag_key(tag) not in ours]
    if others and is_given:
        note(f"--tags leaves out {len(others)} of the initial model's tags: {', '.join(others)}.")
    return truth.tags if is_given else truth.tags + others


def with_kept_tags(
    trained: Model[Any], initial: Model[Any], tags: Sequence[str], tag_weights: Sequence[str]
) -> Model[Any]:
    """A model of `tags`. The outputs of those that were not trained are the initial model's."""
    # Rows are counted through the trained model's tags, and on through the initial model's.
    rows = {same_tag_key(tag): row for row, tag in enumerate(initial.tags, len(trained.tags))}
    own = {tag: row for row, tag in enumerate(trained.tags)}
    chosen = [own[tag] if tag in own else rows[same_tag_key(tag)] for tag in tags]
    weights = dict(trained.weights)
    for name in weights.keys() & tag_weights:
        rest = weights[name].shape[1:]
        by_tag = [m.weights[name].reshape(-1, len(m.tags), *rest) for m in (trained, initial)]
        weights[name] = np.concatenate(by_tag, axis=1).take(chosen, axis=1).reshape(-1, *rest)
    return replace(trained, tags=tags, weights=weights)
