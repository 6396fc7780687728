"""Find the daemons that run on the project's `svp.toml`. They know nothing of the studio."""

import os
import re
from contextlib import suppress
from pathlib import Path


def daemons_on(config: Path) -> list[int]:
    """Their process ids, which are in the names of the sockets that they take reloads on."""
    try:
        sockets = Path("/proc/net/unix").read_text(errors="replace")
    except OSError:
        return []
    candidates = {int(pid) for pid in re.findall(r"@stream-svp/(\d+)$", sockets, re.MULTILINE)}
    return sorted(pid for pid in candidates if _runs_on(pid, config))


def _runs_on(pid: int, config: Path) -> bool:
    with suppress(OSError):  # it has ended, or is another user's
        words = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
        folder = Path(f"/proc/{pid}/cwd").readlink()
        return any(os.path.realpath(folder / word) == str(config) for word in words if word)
    return False
