"""One file for each family of checkpoints: a builder, and a table of its weights' names."""
