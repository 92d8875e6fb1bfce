"""The parts of a Transformer. This package imports only torch and itself."""
