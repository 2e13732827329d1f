#!/usr/bin/env python3
"""`adpipe label` as a Ray job. Takes the same arguments, or reads them from adpipe.toml."""

from adpipe.cli import run

if __name__ == "__main__":
    run("label")
