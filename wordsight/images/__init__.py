"""Collections of images, their features, and search."""
