from adpipe.cli import run

run()
