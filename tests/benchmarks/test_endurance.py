"""Short forms of benchmarks/chaos.py and benchmarks/fuzz.py."""

import subprocess
import sys

import pytest

from servers import program
from support import CHECKOUT


def benchmark(name, *arguments):
    script = CHECKOUT / "benchmarks" / name
    result = subprocess.run([sys.executable, script, *map(str, arguments)], capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


@pytest.mark.long
@pytest.mark.servers
def test_nothing_is_lost_to_one_fault_of_each_kind(model_path, tmp_path):
    program("mosquitto"), program("mediamtx")
    options = ["--cameras", 2, "--minutes", 1, "--faults", 8, "--dir", tmp_path]
    assert "No hole in seq" in benchmark("chaos.py", model_path, *options)


@pytest.mark.slow
def test_damaged_files_are_read_or_refused():
    summary = benchmark("fuzz.py", "--inputs", 100)
    assert "'read'" in summary
    assert "'refused'" in summary
