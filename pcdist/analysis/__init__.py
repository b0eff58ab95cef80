"""What needs both distances and learners: comparing, drift, explanations and matrices."""
