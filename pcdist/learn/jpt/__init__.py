"""Joint probability trees."""
