"""Whole jobs, each a short list of steps."""
