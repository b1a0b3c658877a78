import subprocess
import sys

import pytest
from cli_samples import child, command, write_phantom
from file_samples import cut_short

from robustanatomy import __version__
from robustanatomy.cli import COMMANDS, _parser

SHORT = slice(12)


def test_the_version_is_printed_without_loading_numpy():
    check = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules)); import robustanatomy.cli as c"
    output = subprocess.check_output([sys.executable, "-c", f"{check}; c.main(['--version'])"], text=True)
    assert output.split() == ["robustanatomy", __version__, "False"]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_of_each_command_ends_with_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        command(name, "--help")
    example = capsys.readouterr().out.splitlines()[-1].split()
    assert example[:2] == ["robustanatomy", name]
    assert _parser(name).parse_args(example[1:]).output


def test_a_library_adds_no_noise_to_the_one_message(tmp_path):
    done = child("decompose", cut_short(write_phantom(tmp_path / "a.mha", SHORT)), "-o", tmp_path / "out")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
