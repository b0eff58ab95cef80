import subprocess
import sys
import threading
import time

import pytest

from pcdist.runtime.threads import parallel_map


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("PCDIST_THREADS", "3")


def test_all_threads_work_at_once():
    barrier = threading.Barrier(3, timeout=60)
    assert sorted(parallel_map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_nested_calls_keep_their_order():
    def row(left):
        return parallel_map(lambda right: time.sleep(0.001) or left * right, range(7))

    assert parallel_map(row, range(9)) == [[left * right for right in range(7)] for left in range(9)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_ends_the_work_and_leaves_none_running(in_caller):
    caller, barrier, begun, ended = threading.current_thread(), threading.Barrier(3, timeout=60), [], []

    def work(item):
        if item < 3:
            barrier.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise KeyError(item)
        begun.append(item)
        time.sleep(0.01)
        ended.append(item)

    with pytest.raises(KeyError):
        parallel_map(work, range(10_000))
    assert sorted(begun) == sorted(ended) and len(ended) < 9000


def test_a_forked_process_gets_threads_of_its_own():
    code = """
import os, threading
from pcdist.runtime.threads import parallel_map

def meet():
    barrier = threading.Barrier(3, timeout=30)
    return sorted(parallel_map(lambda _: barrier.wait(), range(3)))

meet()
os.wait() if os.fork() else print(meet())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[0, 1, 2]\n"


def test_a_thread_may_outlive_the_main_one():
    code = """
import threading
from pcdist.runtime.threads import parallel_map

threading.Thread(target=lambda: threading.main_thread().join() or print(parallel_map(abs, [-1, -2]))).start()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[1, 2]\n"
