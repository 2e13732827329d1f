"""The settings of the structuring paper's four recipes."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from adpipe.training.recipe import RecipeSettings

ShotFeature = Literal["resnet50", "inception", "image", "mel", "ocr", "length"]
SHOT_FEATURES: tuple[ShotFeature, ...] = get_args(ShotFeature)


def _in_one_order(names: tuple[ShotFeature, ...]) -> tuple[ShotFeature, ...]:
    """So that a subset is one network, and one cached fit, however it was written."""
    return tuple(name for name in SHOT_FEATURES if name in names)


Features = Annotated[tuple[ShotFeature, ...], AfterValidator(_in_one_order)]


class Settings(RecipeSettings):
    features: Features = Field(("resnet50", "inception", "image", "mel", "length"), min_length=1)
    # Each submodel's own choice; left empty, it takes `features`.
    boundary_features: Features = ()
    segment_features: Features = ()
    tag_features: Features = ()

    rate: PositiveFloat = 0.01
    batch_size: PositiveInt = 32  # videos; for TagNet, scenes
    dropout: float = Field(0.5, ge=0, lt=1)
    boundary_threshold: float = Field(0.65, gt=0, lt=1)

    # The paper leaves these open.
    epochs: PositiveInt = 40
    patience: PositiveInt = 6
    hidden: int = Field(64, ge=1, le=2048)
    weight_decay: NonNegativeFloat = 1.0  # a multiple of each submodel's own
    longest_proposal: int = Field(64, ge=1, le=512)  # shots
    picture_size: int = Field(64, ge=16, le=224)  # the side at which the ResNet-18 sees `image`
