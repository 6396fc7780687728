"""A daemon that dies while it is asking for a worker."""

import subprocess
import sys

import pytest

DIE_WHILE_FORKING = """
import os, select, signal, sys
from multiprocessing import reduction

from stream_svp.daemon.forking import CONTEXT

def start_a_worker():
    worker = CONTEXT.Process(target=os.getpid)
    worker.start()
    return worker

def die(connection, descriptors):
    if sys.argv[1] == "after the request":
        send(connection, descriptors)
        select.select([connection], [], [])  # the server hangs up when it has read them
    else:
        select.select([], [], [], 1)
    os.kill(os.getpid(), signal.SIGKILL)

start_a_worker().join()
send, reduction.sendfds = reduction.sendfds, die
start_a_worker()
"""


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before the request", "after the request"])
def test_it_leaves_no_traceback_in_the_log(moment):
    # This returns once the fork server and its children have ended too, and closed stderr.
    result = subprocess.run([sys.executable, "-c", DIE_WHILE_FORKING, moment], capture_output=True)
    assert (result.returncode, result.stderr.decode()) == (-9, "")
