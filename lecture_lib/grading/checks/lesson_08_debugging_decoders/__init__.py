"""The checks of exercises/08_debugging_decoders.ipynb."""
