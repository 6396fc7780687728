from typing import Annotated

import typer


def reload(
    pid: Annotated[int, typer.Argument(metavar="PID", min=1, help="The daemon's process id.")],
) -> None:
    """Make a running daemon read its settings again, and fail if it refuses them."""
    from stream_svp.daemon.control import ask_to_reload

    ask_to_reload(pid)
