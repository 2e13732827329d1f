"""Accuracy measures, as pure functions.

Start from `scenes.score_scenes`, `sponsors.score_sponsors` or `ranking.mean_average_precision`.
"""
