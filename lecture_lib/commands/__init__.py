"""One module for each `lecture` command, with `add_arguments(parser)` and `run(args) -> int`."""
