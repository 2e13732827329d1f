"""The Python interface. `adpipe` imports each file when one of its names is first used."""
