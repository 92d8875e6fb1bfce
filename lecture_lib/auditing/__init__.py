"""Probes that find leaks in a model from its behaviour, and their report."""
