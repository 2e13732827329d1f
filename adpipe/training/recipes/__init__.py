"""Ways to train a model. Each is an `adpipe.training.recipe.Recipe`."""

RECIPES = {
    "scenes": "adpipe.training.recipes.scenes:recipe",
    "sponsors": "adpipe.training.recipes.sponsors:recipe",
    "boundary-tag": "adpipe.training.recipes.structuring:boundary_tag",
    "segment-tag": "adpipe.training.recipes.structuring:segment_tag",
    "segment": "adpipe.training.recipes.structuring:segment",
    "boundary-segment-tag": "adpipe.training.recipes.structuring:boundary_segment_tag",
    "sponsor-frame": "adpipe.training.recipes.sponsor_frame:recipe",
    "sponsor-pointer": "adpipe.training.recipes.sponsor_pointer:recipe",
}
