"""The JSON of probabilistic-model, from the nested one of 2024 on."""
