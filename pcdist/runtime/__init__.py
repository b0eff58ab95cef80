"""What all the library rests on: compiled kernels, threads, and the bases of options and results."""
