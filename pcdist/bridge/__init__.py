"""Live objects of probabilistic-model and random-events, which are imported only when they are needed."""
