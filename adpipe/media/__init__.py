"""Frames, shots, keyframes, sound and captions. No torch."""
