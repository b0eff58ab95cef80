def warm() -> None:
    """Compile all kernels now, so that nothing waits for them later."""
    from pcdist_worker.compiling import compile_kernels

    compile_kernels()
