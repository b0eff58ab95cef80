"""Speed and memory, beside probabilistic-model. `python -m benchmarks` writes docs/benchmarks.md."""
