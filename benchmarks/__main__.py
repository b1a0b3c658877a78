"""Time RobustAnatomy beside its peers, in one run."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path


def main() -> int:
    files = sorted(Path(__file__).parent.glob("*.py"))
    known = [file.stem for file in files if "\ndef run(" in file.read_text(encoding="utf-8")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--data", type=Path, required=True, help="the public scans; see docs/benchmarks.md")
    options = parser.parse_args()
    names = options.names or known
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    if len(names) > 1:  # a process each, so that no benchmark inherits another's memory
        command = [sys.executable, "-m", "benchmarks", "--data", str(options.data)]
        return max(subprocess.run([*command, name], check=False).returncode for name in names)
    print(f"## {names[0]}", flush=True)
    for row in importlib.import_module(f"benchmarks.{names[0]}").run(options.data):
        print(row, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
