"""Celery: the job runner, and one module for each kind of job."""
