from adpipe.cli import main

main(prog_name="adpipe")
