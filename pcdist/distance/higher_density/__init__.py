"""The event on which p has the higher density."""
