"""The network that scores each second, and the settings that shape it."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from adpipe.models.layers import Array, Layers
from adpipe.models.model import RecipeSettings
from adpipe.models.sponsors.steps import DILATIONS
from adpipe.models.sponsors.terms import TERMS

# The heads. Version 1 has only the first, and the last says only whether a step is inside.
SPONSOR, SELFPROMO, COMMERCIAL = HEADS = range(3)


class SponsorSettings(RecipeSettings):
    epochs: PositiveInt = 40
    validation_share: float = Field(0, ge=0, lt=1)  # the members hold out videos for each other
    features: tuple[Literal["text", "siglip", "mel"], ...] = Field(("text",), min_length=1)
    members: int = Field(5, ge=1, le=20)
    hidden: int = Field(128, ge=4, le=1024)
    rate: PositiveFloat = 0.003
    written: bool = True  # also learn from the model-written passages
    commercials: bool = True  # labelling also looks for commercials in the pictures
    # Version 1 finds paid reads alone, knows no wording or terms, and does not centre the text.
    version: int = Field(2, ge=1, le=2)


def step_outputs(layers: Layers, inputs: Mapping[str, Array], present: Array) -> Array:
    """Says of each second whether it is in a promotion, starts one, or ends one.

    Dilated convolutions, so it knows only what is near.

    inputs   for each feature, (batch, steps, width); all zeros where it is missing.
             If it knows `terms`, their numbers too, (batch, steps, any)
    present  (batch, steps), false for padding
    returns  (batch, steps, heads, 2, 3): for inside, starts with this step and ends with this
             step, first the step's own logits, then what it adds to the score of a span
    """
    states = layers.gelu(sum(_projected(layers, *named) for named in inputs.items()))
    for number, dilation in enumerate(DILATIONS):
        seen = _some_channels(layers, layers.normalised(states) * present[..., None], 0.15)
        # A convolution of width 3 as one matrix product, which a CPU runs faster than Conv1d.
        padded = layers.padded(seen, dilation)
        around = layers.joined([padded[:, : -2 * dilation], seen, padded[:, 2 * dilation :]])
        states = states + layers.gelu(layers.linear(f"blocks.{number}.mix", around))
    outputs = layers.exact_linear("heads", layers.normalised(states))
    return outputs.reshape(*present.shape, outputs.shape[-1] // 6, 2, 3)


def _projected(layers: Layers, name: str, values: Array) -> Array:
    if name == TERMS:
        return layers.linear(f"inputs.{name}.project", _term_sums(layers, values))
    projected = layers.linear(f"inputs.{name}.project", _some_channels(layers, values, 0.2))
    return layers.dropout(projected, 0.05, (*projected.shape[:2], 1))


def _some_channels(layers: Layers, values: Array, dropped: float) -> Array:
    """Whole channels and whole steps are dropped: neighbours would give away single values."""
    return layers.dropout(values, dropped, (len(values), 1, values.shape[2]))


def _term_sums(layers: Layers, numbers: Array) -> Array:
    """Terms are soon learned by heart, and other languages have none. So half of the crops go
    without, and the rest with half of them. In use they count for between the two."""
    kept = layers.dropout(layers.dropout(numbers, 0.5, (len(numbers), 1, 1)), 0.5, numbers.shape)
    sums = layers.bag(f"inputs.{TERMS}.table", numbers * (kept > 0))
    return sums if layers.training else sums / 3
