"""Work on the store as a whole."""
