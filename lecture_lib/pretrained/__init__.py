"""Published checkpoints, loaded into the parts of `lecture_lib.nn`."""
