"""Learners that turn tables into circuits."""
