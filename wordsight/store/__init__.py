"""What is kept: metadata in SQL, bytes in objects, and the cache in front of both."""
