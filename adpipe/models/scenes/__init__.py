"""The model `scenes`: phrases, pieces, their cues, the two networks, and the tiling."""
