"""The program that a job's process runs: child.py FOLDER PATH..., where the paths lead to the job's code."""

import json
import os
import pickle
import sys
import traceback
from pathlib import Path

REQUEST, OUTCOME, PROGRESS = "request.pickle", "outcome.pickle", "progress.jsonl"
PIECE_BYTES = 2**22  # read in a few milliseconds


def main(folder: Path) -> None:
    from robustanatomy.errors import InputError

    def progress(step: str, done: float) -> None:
        # Opened anew each time, so that the job ends here if its folder has been removed.
        with (folder / PROGRESS).open("a", encoding="utf-8") as log:
            log.write(json.dumps([os.getpid(), step, float(done)]) + "\n")

    progress("", 0)
    try:
        with (folder / REQUEST).open("rb") as request:
            work = pickle.load(request)
        (folder / REQUEST).unlink()
        outcome = work(progress=progress)
    except InputError as error:
        outcome = error
    except MemoryError:
        outcome = InputError("the computer ran out of memory", "Crop the input, or close other programs")
    except Exception:
        outcome = RuntimeError(traceback.format_exc())
    _hand_over(outcome, folder / OUTCOME)


def _hand_over(outcome: object, path: Path) -> None:
    """Arrays follow the pickle, so that Slicer can read gigabytes a piece at a time. Pieces of zeros are left out."""
    import numpy as np

    from robustanatomy.parallel import batches

    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(outcome, 5, buffer_callback=buffers.append)
    arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    pieces = [
        (number, piece)
        for number, array in enumerate(arrays)
        for piece in batches(len(array), PIECE_BYTES)
        if array[piece].max()
    ]
    with path.open("wb") as file:
        pickle.dump((rest, [len(array) for array in arrays], pieces), file)
        file.writelines(arrays[number][piece].data for number, piece in pieces)


if __name__ == "__main__":
    sys.path[:1] = sys.argv[2:]  # in place of this file's folder
    main(Path(sys.argv[1]))
    os._exit(0)  # tearing down numpy and VTK would only keep the user waiting
