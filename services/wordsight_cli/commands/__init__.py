"""One module a command, found by its name. Each defines `command`, and imports little but click until it runs."""
