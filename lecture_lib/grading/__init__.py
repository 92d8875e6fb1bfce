"""Judging answers, for one student and for a class."""
