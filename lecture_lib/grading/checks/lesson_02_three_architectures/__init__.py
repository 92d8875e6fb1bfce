"""The checks of exercises/02_three_architectures.ipynb."""
