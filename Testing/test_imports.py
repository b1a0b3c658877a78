"""The direction of imports, which docs/contributing.md describes."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
# Within a package, a row may import the rows above it, but not the others of its own row. What is not listed is
# common ground, and comes first.
ORDER = {
    "robustanatomy": ["geometry", "motion shape", "io report", "cli scene", "__main__"],
    "robustanatomy.motion": [
        "registration",
        "beltrami detection measures",
        "renumbering",
        "decomposition",
        "analysis phantoms",
    ],
    "robustanatomy.shape": [
        "recovery",
        "correspondence",
        "repairing appearance",
        "model",
        "segmentation statistics",
        "building",
    ],
    "robustanatomy.io": ["dicom", "raster mesh", "labels", "cine", "cases outputs"],
    "robustanatomy.report": ["motion shape"],
}
MOST_FILES = 13


def imports_of(name):
    """Also those inside functions and for type checkers."""
    path = MODULES[name]
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield next((each for each in (f"{source}.{alias.name}", source) if each in MODULES), None)


IMPORTS = {name: set(imports_of(name)) - {None} for name in MODULES}


@pytest.mark.parametrize("package", ORDER)
def test_imports_run_from_a_later_step_to_an_earlier_one(package):
    rows = {step: number for number, row in enumerate(ORDER[package], 1) for step in row.split()}
    assert all(f"{package}.{step}" in MODULES for step in rows)
    steps = {name: name.split(".")[package.count(".") + 1] for name in MODULES if name.startswith(f"{package}.")}
    for name, step in steps.items():
        for other in (other for other in IMPORTS[name] & steps.keys() if steps[other] != step):
            needed = rows.get(steps[other], 0)
            assert needed == 0 or needed < rows.get(step, 0), f"{name} imports {other}"


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_a_folder_is_small_and_says_what_it_does():
    for path in (path for path in MODULES.values() if path.stem == "__init__"):
        assert ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))), path
        assert len(list(path.parent.glob("[!_]*.py"))) <= MOST_FILES, path.parent


def test_shape_reports_do_not_load_the_motion_library():
    program = (
        "import sys; from robustanatomy.report import evaluation_page, repair_page, segmentation_page;"
        "sys.exit('robustanatomy.motion' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
