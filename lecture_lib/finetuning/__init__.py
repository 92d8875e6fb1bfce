"""Fine-tuning a checkpoint: adapters, chat examples and their batches, and a student's own data."""
