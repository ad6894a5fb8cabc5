"""One module a kind of job, found by its name. Each defines `KIND` and imports heavy libraries only as it runs."""
