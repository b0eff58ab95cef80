"""Whether a distance is more than the noise of retraining."""
