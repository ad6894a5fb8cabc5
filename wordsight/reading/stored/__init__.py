"""The words of stored images: people's corrections, the word index, and search."""
