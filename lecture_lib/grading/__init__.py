"""Judging one answer, which is what `check` does. `marking` handles a whole class."""
