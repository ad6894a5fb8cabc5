"""The job record, the step that works on it, and the kinds of job."""
