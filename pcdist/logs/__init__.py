"""What rows show: scores that are fitted to them, and two tests that use those."""
