"""Methods on words: texts and arrays in, numbers out, no storage."""
