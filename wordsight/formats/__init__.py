"""Readers of users' files. Each streams, and names the file and line of what it cannot use."""
