"""What can be told from the characters of a text, without an encoder."""
