"""Count the vector instructions in the code that is generated for the hot loops."""

import os
import re
import subprocess
import sys
import tempfile

KERNELS = {
    "sources.shrinking": ["_sum_rows", "_halve", "_round"],
    "features.change": [
        "_coarsen",
        "_fit_exposure",
        "_compare",
        "_median",
        "_mark",
        "differ",
    ],
    "scoring.windows": ["score", "_normalise"],
    "parsing.lattice": ["_extend", "_greatest", "_drop_below"],
}
# Arithmetic on AVX's registers, or on NEON's.
PACKED = re.compile(r"^\s+(v(?!mov|xor|broad|zero)\w+\s.*%[yz]mm|\w+\s+v\d+\.\d+[bhsd])", re.M)


def instructions(_):
    """In a process with an empty cache, since Numba cannot show code that it has loaded."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        output = subprocess.check_output([sys.executable, __file__], env=environment, text=True)
    counts = dict(line.split() for line in output.splitlines())
    scalar = [name for name, count in counts.items() if count == "0"]
    yield (
        "Hot kernels that use vector instructions",
        f"{len(counts) - len(scalar)} of {len(counts)} {' '.join(scalar)}".strip(),
    )


if __name__ == "__main__":
    from importlib import import_module

    from stream_svp.warmup import warm_kernels

    warm_kernels()
    for module, names in KERNELS.items():
        for name in names:
            kernel = getattr(import_module(f"stream_svp.{module}"), name)
            print(name, len(PACKED.findall(kernel.inspect_asm(kernel.signatures[0]))))
