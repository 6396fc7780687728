import os
import pty
import subprocess
import sys

from support import FORMAT_1

# In a new process, since other tests have compiled kernels in this one.
PARSE_AFTER_WARMING = """
import sys

from numba.extending import is_jitted

from stream_svp import Model, Parser, View, read_frames
from stream_svp.warmup import warm_kernels


def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("stream_svp")]
    kernels = [value for module in modules for value in vars(module).values() if is_jitted(value)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}


warm_kernels()
warm = compiled()
model_path, clip, array_model_path, array = sys.argv[1:]
model, array_model = Model.load(model_path), Model.load(array_model_path)
masked = model.tuned(view=View((0.1, 0, 1, 0.9), (((0, 0), (0.3, 0), (0.3, 0.2)),)))
for model, source in [(model, clip), (masked, clip), (array_model, array)]:
    parser = Parser(model)
    frames = read_frames(source, model.features.rate)
    assert any(event.type == "action" for frame in frames for event in parser.push(frame))
    parser.finish()
assert len(warm) > 10
assert compiled() == warm, compiled() - warm
"""


def test_no_kernel_is_left_to_compile_while_frames_wait(model_path, clip):
    inputs = [model_path, clip, FORMAT_1 / "arrays.svp", FORMAT_1 / "unseen.npy"]
    subprocess.run([sys.executable, "-c", PARSE_AFTER_WARMING, *inputs], check=True)


COMPILE_TWICE = """
import numpy as np

from stream_svp.sources.shrinking import _halve

for kind in (np.float32, np.float64):
    _halve(np.ones(2, kind), np.ones(1, kind))
"""


def test_someone_at_a_terminal_is_told_once_of_compiling(tmp_path):
    command = [sys.executable, "-c", COMPILE_TWICE]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb"):
        for _ in range(2):
            subprocess.run(command, stderr=terminal, env=environment, check=True)
        os.write(terminal, b"end\n")
        notice, *rest = iter(shown.readline, b"end\r\n")
    assert notice.startswith(b"Compiling for this computer")
    assert not rest
