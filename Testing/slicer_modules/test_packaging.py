import ast
import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import cmake
import pytest
from slicer_modules.driving import MODULES, ROOT

HERE = Path(__file__).parent
FOLDERS = ("src", *MODULES)
USE_BOTH_MODULES = """
import sys
from slicer_modules.standin import app
for path in sys.argv[1:]:
    app.load_module(path)
panels = [app.open_panel(name) for name in ("LongitudinalDecomposition", "RobustKernelSSM")]
import robustanatomy
logic = panels[1].logic
print(robustanatomy.__file__, logic.check(logic.loadSample(1)[0])[0].name, sep="\\n")
for panel in panels:
    panel.cleanup()
"""


def files_in(folder):
    files = {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
    return {path for path in files if "__pycache__" not in path.parts and path.name != "CMakeLists.txt"}


@pytest.fixture
def checkout(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / "my checkout" / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path / "my checkout")
    return tmp_path / "my checkout"


def use_both_modules(tmp_path, entry_files):
    """In a Python that, like Slicer's, has the dependencies but has not had the library installed."""
    venv.create(tmp_path / "python", symlinks=True)
    paths = os.pathsep.join([str(HERE.parent), *site.getsitepackages()])  # unlike a site folder, these skip .pth files
    command = [tmp_path / "python" / "bin" / "python", "-c", USE_BOTH_MODULES, *entry_files]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    library, case = done.stdout.splitlines()
    assert case == "case_01"
    return Path(library).parents[1]


def test_a_checkout_runs_a_job_without_an_installation(checkout, tmp_path):
    assert use_both_modules(tmp_path, [checkout / name / f"{name}.py" for name in MODULES]) == checkout / "src"


def test_cmake_ships_every_file_and_its_tree_runs_a_job(checkout, tmp_path):
    # Nothing is built, so any program does as the build tool.
    options = [f"-DEXTENSION={checkout}", f"-DCMAKE_MAKE_PROGRAM={sys.executable}", "-G", "Unix Makefiles"]
    command = [Path(cmake.CMAKE_BIN_DIR, "cmake"), "-S", HERE / "cmake", "-B", tmp_path / "build", *options]
    subprocess.run(command, check=True)
    tree = tmp_path / "build" / "qt-scripted-modules"
    assert files_in(tree) == set().union(*(files_in(checkout / folder) for folder in FOLDERS))
    shutil.rmtree(checkout)
    assert use_both_modules(tmp_path, sorted(tree.glob("*.py"))) == tree


@pytest.mark.parametrize("name", MODULES)
def test_dropping_the_checkout_on_slicer_finds_the_module(name):
    """By the rules of Slicer's ModuleInfo.findModules, which reads the file in the system's own encoding."""
    assert not (ROOT / "__init__.py").exists() and not (ROOT / name / "__init__.py").exists()
    tree = ast.parse((ROOT / name / f"{name}.py").read_text(encoding="ascii"))
    classes = {node.name: [base.id for base in node.bases] for node in tree.body if isinstance(node, ast.ClassDef)}
    assert classes == {name: ["ScriptedLoadableModule"]}
    assert MODULES[name].parent.helpText and Path(MODULES[name].resourcePath(f"Icons/{name}.png")).is_file()


def test_the_catalogue_entry_has_what_its_schema_requires():
    assert {"$schema", "category", "scm_url"} <= json.loads(
        (ROOT / "Resources" / "RobustAnatomy.json").read_text()
    ).keys()
