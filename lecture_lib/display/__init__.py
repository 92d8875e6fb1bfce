"""Figures, tables, widgets and source listings for the notebooks."""
