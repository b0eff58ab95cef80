"""Whether an outcome is better or worse under the same conditions."""
