"""What the re-ranking jobs share."""
