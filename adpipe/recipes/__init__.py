"""How each model is trained. Each is an `adpipe.recipes.recipe.Recipe`."""

RECIPES = {
    "scenes": "adpipe.recipes.scenes:recipe",
    "sponsors": "adpipe.recipes.sponsors:recipe",
    "boundary-tag": "adpipe.recipes.structuring:boundary_tag",
    "segment-tag": "adpipe.recipes.structuring:segment_tag",
    "segment": "adpipe.recipes.structuring:segment",
    "boundary-segment-tag": "adpipe.recipes.structuring:boundary_segment_tag",
    "sponsor-frame": "adpipe.recipes.sponsor_paper:frame",
    "sponsor-pointer": "adpipe.recipes.sponsor_paper:pointer",
}
