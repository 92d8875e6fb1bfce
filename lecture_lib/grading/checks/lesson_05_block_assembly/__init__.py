"""The checks of exercises/05_block_assembly.ipynb."""
