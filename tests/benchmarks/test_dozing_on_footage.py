import re
import subprocess
import sys

import pytest

from support import CHECKOUT


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_dozing_misses_no_action_between_empty_stretches():
    command = ["nice", sys.executable, CHECKOUT / "benchmarks/dozing.py", "room", "--most", "2"]
    text = subprocess.check_output(command, text=True)
    counts = {name: int(count) for name, count in re.findall(r"([a-z][a-z ]+) (\d+),", text)}
    assert counts["dozed"] > 200
    assert counts["noticed dozing"] >= counts["noticed awake"] > 3
