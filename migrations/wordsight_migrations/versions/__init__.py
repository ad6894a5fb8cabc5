"""One module a migration, named by its four-digit revision."""
