"""All pairs among many circuits."""
