#!/usr/bin/env python3
"""`adpipe check` as a Ray job. Takes the same arguments, or reads them from adpipe.toml."""

from adpipe.cli import run_job

if __name__ == "__main__":
    run_job("check")
