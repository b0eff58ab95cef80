"""What users ask of one circuit: probabilities, modes, marginals, products, shallowing and expectations."""
