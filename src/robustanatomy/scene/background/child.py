"""The program that a job's process runs: child.py FOLDER MODULE PATH..., where the paths lead to the job's code.

Its standard input is a pipe from Slicer. A byte says that the request is in the folder. The pipe's end says that Slicer
has finished with the job or has died, and ends this process in either case.
"""

import json
import os
import pickle
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from importlib import import_module
from pathlib import Path

REQUEST, PART, PROGRESS = "request.pickle", "part-{}.pickle", "progress.jsonl"
PIECE_BYTES = 2**22  # read in a few milliseconds
REMOVAL_TRIES, REMOVAL_PAUSE_S = 50, 0.1  # Windows keeps a file that the job is still writing


def main(folder: Path, module: str) -> None:
    # On Windows, a read that waits on the standard input itself blocks the loading of DLLs in other threads.
    pipe, requested = os.dup(0), threading.Event()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_follow_slicer, args=(pipe, requested, folder), daemon=True).start()
    import_module(module)  # a spare process does this before the user asks for anything
    requested.wait()
    for number, part in enumerate(_parts(folder)):
        _hand_over(part, folder / PART.format(number))
    threading.Event().wait()  # Slicer may yet die before it has removed the folder


def _follow_slicer(pipe: int, requested: threading.Event, folder: Path) -> None:
    while os.read(pipe, 1):
        requested.set()
    for _try in range(REMOVAL_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            break
        time.sleep(REMOVAL_PAUSE_S)
    os._exit(0)


def _parts(folder: Path) -> Iterator[object]:
    """What the work returns or yields, or else the error."""
    from robustanatomy.errors import InputError

    def progress(step: str, done: float) -> None:
        with (folder / PROGRESS).open("a", encoding="utf-8") as log:
            log.write(json.dumps([os.getpid(), step, float(done)]) + "\n")

    progress("", 0)
    try:
        with (folder / REQUEST).open("rb") as request:
            work = pickle.load(request)
        (folder / REQUEST).unlink()
        outcome = work(progress=progress)
        yield from outcome if isinstance(outcome, Generator) else [outcome]
    except InputError as error:
        yield error
    except MemoryError:
        yield InputError("the computer ran out of memory", "Crop the input, or close other programs")
    except Exception:
        yield RuntimeError(traceback.format_exc())


def _hand_over(part: object, path: Path) -> None:
    """Arrays follow the pickle, so that Slicer can read gigabytes a piece at a time. Pieces of zeros are left out."""
    import numpy as np

    from robustanatomy.parallel import batches

    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(part, 5, buffer_callback=buffers.append)
    arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    pieces = [
        (number, piece)
        for number, array in enumerate(arrays)
        for piece in batches(len(array), PIECE_BYTES)
        if array[piece].max()
    ]
    with (unfinished := path.with_suffix(".unfinished")).open("wb") as file:
        pickle.dump((rest, [len(array) for array in arrays], pieces), file)
        file.writelines(arrays[number][piece].data for number, piece in pieces)
    unfinished.rename(path)


if __name__ == "__main__":
    sys.path[:1] = sys.argv[3:]  # in place of this file's folder
    main(Path(sys.argv[1]), sys.argv[2])
