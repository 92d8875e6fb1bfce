"""All that exists for speed. Nothing here knows how a block is put together.

The code in `nn/` does that, for every token. A fast form only replaces the arithmetic inside one
small function, and steps aside as soon as that function is not the one that it was tested on.
"""
