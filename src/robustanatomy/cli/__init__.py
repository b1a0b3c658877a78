"""The words of a command line go in; files, one closing line and an exit status come out."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..errors import InputError
from .console import BAD_INPUT, FAILED, INTERRUPTED, complain, explain, quiet_libraries
from .wildcards import expand_wildcards

COMMANDS = {
    "demo": "Run both jobs on generated data, and write their reports",
    "decompose": "Split the motion of cine clips into normal and abnormal, and list the events",
    "correspond": "Give a cohort's surfaces the same points in the same order",
    "repair": "Rank segmentations by how suspect they are, and write corrected copies",
    "build-model": "Build a shape model from imperfect segmentations",
    "evaluate": "Measure a model's generalisation, specificity and compactness, and export its modes",
    "stats": "Test whether shapes differ by group or change with a covariate, and map where",
    "project": "Replace shapes by the nearest that a model can make",
    "segment": "Find and outline a model's organ in new scans",
    "compare": "Score label maps against reference labels",
}


def main(words: Sequence[str] | None = None) -> int:
    """The exit status. Without words, this is the program and reads its own command line."""
    if words is None:
        words = sys.argv[1:]
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill also tidies up
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
        expand_wildcards(arguments)
        with quiet_libraries():
            return int(arguments.run(arguments))
    except (Exception, KeyboardInterrupt) as error:
        if _was_stopped(error):
            complain("Stopped. Nothing was left half written.")
            return INTERRUPTED
        if not isinstance(error, InputError | OSError | MemoryError):
            raise
        complain(explain(error))
        return BAD_INPUT if isinstance(error, InputError) else FAILED


def _was_stopped(error: BaseException | None) -> bool:
    """An import or a clean-up that Ctrl-C cuts into raises an error of its own."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _was_stopped(error.__context__))


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command is imported, which keeps start-up short."""
    parser = argparse.ArgumentParser(
        prog="robustanatomy",
        description="Rare motion in cine scans, and shape models from imperfect segmentations. A research tool.",
        epilog="Start with 'robustanatomy demo'. Each command's --help has an example.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        own = commands.add_parser(
            name, help=summary, description=f"{summary}.", formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name == chosen:
            command = import_module(f".commands.{name.replace('-', '_')}", __name__)
            command.configure(own)
            own.epilog = f"example:\n  robustanatomy {name} {command.EXAMPLE}"
            own.set_defaults(run=command.run)
    return parser
