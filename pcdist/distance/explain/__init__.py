"""Where two circuits differ."""
