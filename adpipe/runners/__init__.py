"""Schedulers for the stages and for training. Nothing else imports Ray."""
