"""The checks of exercises/04_norm_ordering.ipynb."""
