"""The JSON of probabilistic-model, from release 6.1.1 on."""
