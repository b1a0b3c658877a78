"""Work for test_jobs.py that ends in each possible way."""

import os
import time


def greet(name, progress):
    progress(name, 0.5)
    return name


def divide_by_zero(progress):
    return 1 / 0


def die(progress):
    os._exit(9)


def idle(progress):
    progress(str(os.getpid()), 0)
    time.sleep(600)
