"""The steps of `decoding.generate`: scoring the next token, picking it, and drafting ahead."""
