"""Other engines' and tools' files of readings."""
