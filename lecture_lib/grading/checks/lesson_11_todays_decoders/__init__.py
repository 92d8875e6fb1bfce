"""The checks of exercises/11_todays_decoders.ipynb."""
