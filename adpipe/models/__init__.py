"""Each model's settings, its network, and how its outputs become a prediction."""

# By the recipe that a model's card names. Each is an `adpipe.models.model.ModelKind`.
MODEL_KINDS = {
    "scenes": "adpipe.models.scenes.predictor:SCENES",
    "sponsors": "adpipe.models.sponsors.finder:SPONSORS",
    "boundary-tag": "adpipe.models.structuring:BOUNDARY_TAG",
    "segment-tag": "adpipe.models.structuring:SEGMENT_TAG",
    "segment": "adpipe.models.structuring:SEGMENT",
    "boundary-segment-tag": "adpipe.models.structuring:BOUNDARY_SEGMENT_TAG",
    "sponsor-frame": "adpipe.models.sponsor_paper:FRAME",
    "sponsor-pointer": "adpipe.models.sponsor_paper:POINTER",
}
