"""The checks of exercises/06_padding_and_cache.ipynb."""
