"""Starting the desktop application that the variable SLICER names."""

import os
import subprocess
from pathlib import Path

import psutil

HERE = Path(__file__).parent
MODULES = [HERE.parents[1] / name for name in ("LongitudinalDecomposition", "RobustKernelSSM")]


def start_slicer(script, *arguments, modules=MODULES, variables=None, **options):
    """With default settings, running a script of the folder `inside`. It has a Python of its own."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "QT_"))}
    paths = ["--additional-module-paths", *modules] if modules else []
    command = [os.environ["SLICER"], "--no-splash", "--disable-settings", "--ignore-slicerrc", *paths]
    command += ["--python-script", HERE / "inside" / "main.py", script, *arguments]
    return subprocess.Popen(command, env=own | (variables or {}), **options)


def run_slicer(script, *arguments, patience_s=1800, **options):
    with start_slicer(script, *arguments, **options) as launcher:
        try:
            assert launcher.wait(patience_s) == 0, "Slicer ended badly; see its output"
        finally:
            if launcher.poll() is None:
                for process in psutil.Process(launcher.pid).children():
                    process.kill()
