"""`read_block`: a decoder's block structure and norms, found from what it computes."""
