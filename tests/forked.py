"""Run commands in forks of one process, which has already loaded the large libraries.

Loading them takes most of a short command's time. stream-svp itself is imported anew in each fork,
which has its own arguments, folder, environment, output and exit status.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from importlib import import_module
from pathlib import Path

TIMEOUT = 3000
_LIBRARIES = ("av", "cv2", "numba", "pydantic.main", "scipy.linalg", "scipy.optimize", "typer")
# As the program sets them before it loads those.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_ENVIRONMENT = os.environ | _ONE_THREAD  # from before any test has changed it


def run(arguments, cwd=".", niceness=0, updates=None):
    """With `updates`, each network that the command trains learns from only so many batches."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"{folder}/stdout", f"{folder}/stderr"]
        request = [arguments, os.path.abspath(cwd), dict(os.environ), outputs, niceness, updates]
        print(json.dumps(request), file=_server().stdin, flush=True)
        status = int(_server().stdout.readline())
        texts = (Path(output).read_text() for output in outputs)
        return subprocess.CompletedProcess(arguments, status, *texts)


def shorten_training(updates, patch=setattr):
    """The number is in the recipe, so it reaches the workers of a pool or a cluster too."""
    default = import_module("svp_trainer.training.default")
    patch(default, "TemporalEncoding", partial(default.TemporalEncoding, updates=updates))


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-P", __file__], env=_ENVIRONMENT, cwd="/", **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    for library in _LIBRARIES:
        import_module(library)
    import_module("numba").njit(lambda: 0)()  # it loads the rest of itself when it is first used
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become_the_program(*json.loads(line))
            return
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become_the_program(arguments, cwd, environment, outputs, niceness, updates):
    for number, path in enumerate([os.devnull, *outputs]):
        with open(path, "w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.nice(niceness)
    signal.alarm(TIMEOUT)
    if updates:
        shorten_training(updates)
    sys.argv[1:] = arguments
    runpy.run_module("stream_svp", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve()
