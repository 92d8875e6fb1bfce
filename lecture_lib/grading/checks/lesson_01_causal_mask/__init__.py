"""The checks of exercises/01_causal_mask.ipynb."""
