"""Calling a model that someone else wrote, leaving it unharmed, and seeing what moved."""
