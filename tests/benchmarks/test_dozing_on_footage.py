import re
import subprocess
import sys

import pytest

from support import CHECKOUT


@pytest.mark.slow
@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", ["falls", "homes", "room", "ordinary"])
def test_dozing_misses_no_action_and_delays_none(name):
    command = ["nice", sys.executable, CHECKOUT / "benchmarks/dozing.py", name]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    assert result.returncode == 0, result.stdout
    counts = dict(re.findall(r"([a-z][a-z ]+) (\d+),", result.stdout))
    assert int(counts["dozed"]) > 200
    assert name == "ordinary" or int(counts["noticed dozing"]) > 10
