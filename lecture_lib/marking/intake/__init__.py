"""The first stage of marking: find the files, tell whose each one is, and read it."""
