import signal
import sys

from pcdist_app.status_line import status_line


def warm() -> None:
    """Compile all kernels now, so that nothing waits for them later."""
    from pcdist_worker.compiling import compile_kernels

    # `pcdist serve` runs this too, and may stop before it ends.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with status_line() as show:
        for share in compile_kernels():
            show(f"Compiling the remaining kernels, once: {share:.0%}")
