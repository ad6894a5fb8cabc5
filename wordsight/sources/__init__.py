"""Where images come from: downloads and image search."""
