"""The checks of exercises/12_fine_tuning.ipynb."""
