"""Running operations that need a network: in this process, or in batches in the inference process."""
