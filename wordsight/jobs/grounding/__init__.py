"""The parts of the `ground` job: which words, and where their images come from."""
