"""The checks of exercises/09_build_your_own.ipynb."""
