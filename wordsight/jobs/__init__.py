"""The job engine: records, chunks and leases. The kinds of job are in each subject's `jobs` package."""
