def warm() -> None:
    """Compile the common kernels now, so that the first comparison is quick."""
    from worker.warm import warm_kernels

    warm_kernels()
