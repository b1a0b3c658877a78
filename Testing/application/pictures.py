"""Takes the README's pictures in the application: PYTHONPATH=Testing python -m application.pictures DATA OUTPUT"""

import sys
from pathlib import Path

from application.launching import run_slicer

if __name__ == "__main__":
    run_slicer("posing.take_pictures", *(Path(folder).resolve() for folder in sys.argv[1:]))
