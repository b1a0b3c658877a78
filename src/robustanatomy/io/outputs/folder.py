"""An output folder that remembers what it wrote, so that a rerun can skip or replace that and nothing else."""

import hashlib
import json
import shutil
import signal
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import __version__
from ...errors import InputError
from ..paths import DETACHED_SUFFIXES, RECORDS, files_in, suffix
from ..raster.headers import data_files
from ..writing import draft_folder, publish, write_whole

ANOTHER = "Choose another output"
OTHER_RUN_S = 5  # the wait for another run to finish writing the same files


@dataclass(frozen=True)
class OutputFolder:
    root: Path
    inputs: frozenset[Path]  # those that lie in the folder
    overwrite: bool  # whether files from elsewhere may be replaced; inputs never are

    @classmethod
    def at(cls, root: Path, inputs: Iterable[Path | None], overwrite: bool = False) -> "OutputFolder":
        """Nothing is created until there is something to write."""
        existing = next(path for path in (root, *root.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError("this is a file, so it cannot hold the output", "Give -o a folder", existing)
        try:
            with draft_folder(existing, ".trial-"):  # os.access knows nothing of Windows' rights
                pass
        except OSError as error:
            raise InputError(f"nothing can be written there ({error.strerror})", ANOTHER, existing) from error
        root = root.resolve()
        spellings = [(path.resolve(), path.parent.resolve() / path.name) for path in inputs if path]
        return cls(root, frozenset(both[0] for both in spellings if any(root in p.parents for p in both)), overwrite)

    def job(self, *identity: object) -> "OutputSet":
        """The same identity, such as a command and its input, owns the same files in every run."""
        return OutputSet(self, _digest(repr(identity).encode())[:20])

    def fingerprint(self, paths: Iterable[Path | None], *settings: object) -> str:
        """Changes with the content of the files or folders, the settings, and the release."""
        parts = [__version__, repr(settings)]
        for path in paths:
            parts.append("|")
            for file in self._content(path) if path else ():
                with file.open("rb") as content:
                    parts += [file.name, hashlib.file_digest(content, "sha256").hexdigest()]
        return _digest("\0".join(parts).encode(errors="replace"))

    def _content(self, path: Path) -> list[Path]:
        if path.is_dir():
            inner = path.resolve() in self.root.parents
            return [file for file in files_in(path, deep=True) if not (inner and self.root in file.resolve().parents)]
        if suffix(path) in DETACHED_SUFFIXES:
            return [path, *data_files(path)] if path.exists() else []
        return [path] if path.exists() else []


@dataclass(frozen=True)
class OutputSet:
    folder: OutputFolder
    key: str

    def finished(self, fingerprint: str) -> dict[str, Any] | None:
        """The summary of an earlier run with this fingerprint, if all its files are still there."""
        record = self._record()
        whole = all((self.folder.root / name).exists() for name in record["files"])
        return record["summary"] if whole and record["fingerprint"] == fingerprint else None

    def check(self, names: Iterable[str]) -> None:
        """Refuse names that are taken. Call it before the work, so that none is wasted."""
        own = self._record()["files"]
        for name in names:
            path = self.folder.root / name
            if not path.exists():
                continue
            if any(
                path.samefile(given)
                for given in self.folder.inputs
                if given.name.casefold() == path.resolve().name.casefold()
            ):
                raise InputError("the output would replace this input", ANOTHER, path)
            if path.is_dir():
                raise InputError("a folder is in the way of this output", ANOTHER, path)
            if not self.folder.overwrite and _stamp(path) not in own.get(name, ()):
                cause = "it has been changed since it was written" if name in own else "it exists, from other input"
                raise InputError(cause, f"{ANOTHER}, or replace it with --overwrite", path)
            try:
                path.open("rb+").close()
            except PermissionError as error:  # as when Windows' Excel shows a table
                raise InputError("it is read-only, or open in another program", "Close or unlock it", path) from error

    @contextmanager
    def writing(
        self, fingerprint: str = "", summary: dict[str, Any] | None = None, cases: Collection[str] = ()
    ) -> Iterator[Path]:
        """A folder to write into. Its files move to the output folder only if the block finishes.

        What an earlier run left would not fit a case with a fingerprint, or a cohort that shares the file of a case
        with that run. It is removed, unless it has been edited.
        """
        with self._alone() as records:
            for abandoned in records.glob(f"{self.key}-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with draft_folder(records, f"{self.key}-") as draft:
                yield draft
                rerun = bool(fingerprint or self._record()["files"].keys() & set(cases))
                self._publish(draft, fingerprint, summary, rerun)

    def withdraw(self) -> None:
        """Remove the files of a case that has been dropped or has now failed, unless they have been edited."""
        if files := self._record()["files"]:
            with self._alone(), _uninterrupted():
                self._remove(files)
                self._save({}, "", None)

    @property
    def summary(self) -> dict[str, Any]:
        return self._record()["summary"] or {}

    @contextmanager
    def _alone(self) -> Iterator[Path]:
        """SQLite's lock works on every system, and ends with its process."""
        records = self.folder.root / RECORDS
        records.mkdir(parents=True, exist_ok=True)
        (records / f"{self.key}.lock").touch()
        with closing(sqlite3.connect(records / f"{self.key}.lock", timeout=OTHER_RUN_S)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:  # some network disks have no locks at all
                    remedy = "Let it finish, or choose another output"
                    raise InputError("another run is writing the same files", remedy, self.folder.root) from error
            yield records

    def _publish(self, draft: Path, fingerprint: str, summary: dict[str, Any] | None, rerun: bool) -> None:
        new = {path.relative_to(draft).as_posix(): [_stamp(path)] for path in draft.rglob("*") if path.is_file()}
        self.check(new)
        old = self._record()["files"]
        with _uninterrupted():
            # A run that is killed from here on is unfinished, but still owns each file in either of its states.
            self._save({name: old.get(name, []) + new.get(name, []) for name in old | new}, "", None)
            self._remove({name: old[name] for name in old if rerun or name in new})  # first, so that two never mix
            for name in sorted(new, key=lambda name: name.endswith(".html")):
                (self.folder.root / name).parent.mkdir(parents=True, exist_ok=True)
                publish(draft / name, self.folder.root / name)
            self._save(new if rerun else old | new, fingerprint, summary)

    def _remove(self, files: dict[str, list[str]]) -> None:
        for name, stamps in files.items():
            path = (self.folder.root / name).resolve()
            ours = self.folder.root in path.parents and path not in self.folder.inputs
            if ours and path.is_file() and _stamp(path) in stamps:
                path.unlink()
                with suppress(OSError):  # unless it holds more
                    path.parent.rmdir()

    def _record(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder.root / RECORDS / f"{self.key}.json").read_bytes()))
        except (OSError, ValueError):
            return {"files": {}, "fingerprint": "", "summary": None}

    def _save(self, files: dict[str, list[str]], fingerprint: str, summary: dict[str, Any] | None) -> None:
        record = {"files": files, "fingerprint": fingerprint, "summary": summary}
        write_whole(self.folder.root / RECORDS / f"{self.key}.json", json.dumps(record))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C takes effect afterwards. It only ever reaches the main thread."""
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    heard: list[int] = []
    before = {stop: signal.signal(stop, lambda number, _: heard.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
        if heard:
            signal.raise_signal(heard[0])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
