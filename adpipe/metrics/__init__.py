"""Accuracy measures, as pure functions."""
