import re
import subprocess
import sys

import pytest

from support import CHECKOUT


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_dozing_misses_no_action_between_empty_stretches():
    command = ["nice", sys.executable, CHECKOUT / "benchmarks/dozing.py", "room", "--most", "2"]
    # It also exits with 1 if a doubtful alert comes later because the two parses differ slightly.
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    counts = {name: int(count) for name, count in re.findall(r"([a-z][a-z ]+) (\d+),", text)}
    assert counts["dozed"] > 200
    assert counts["noticed dozing"] >= counts["noticed awake"] > 3
    assert counts["missed only when dozing"] == 0
    assert counts["over an interval later"] <= 2
    assert float(re.search(r"held back ([\d.]+) s", text)[1]) <= 2
