"""The checks of exercises/07_real_models.ipynb."""
