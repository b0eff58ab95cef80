"""Our own JSON format. `circuit.schema.json` describes it."""
