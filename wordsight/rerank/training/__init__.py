"""What the two training jobs share."""
