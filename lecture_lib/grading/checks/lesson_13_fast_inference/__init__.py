"""The checks of exercises/13_fast_inference.ipynb."""
