"""The recipe `scenes`: pieces, their cues, the two networks, and the tiling."""
