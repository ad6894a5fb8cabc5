"""Words, with the pictures that ground them and their imported vectors."""
