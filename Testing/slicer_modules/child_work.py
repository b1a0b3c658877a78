"""Work for test_jobs.py that ends in each possible way."""

import os
import time

import numpy as np
from threadpoolctl import threadpool_info


def greet(name, progress):
    progress(name, 0.5)
    return name


def arrays(progress):
    square = np.arange(1500.0**2).reshape(1500, -1)
    return square, square.T, square[::2, ::3], square[:0], 0 * square, square * (square % 2_000_000 < 9)


def count(progress):
    yield 1
    yield 2
    yield 1 / 0


def blas_threads(progress):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def divide_by_zero(progress):
    return 1 / 0


def die(*arguments, progress):
    os._exit(9)


def idle(progress):
    progress(str(os.getpid()), 0)
    time.sleep(600)
