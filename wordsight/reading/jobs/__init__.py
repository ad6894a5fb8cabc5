"""One module for each kind of job, named after it."""
