from pathlib import Path
from typing import Annotated

import typer


def confirm(
    clips: Annotated[
        list[Path], typer.Argument(metavar="CLIP...", help="Clips that the daemon saved.")
    ],
) -> None:
    """Say that you have watched these clips and their labels are right, so training uses them."""
    from stream_svp.clips import folder

    for clip in clips:
        folder.confirm(clip)
        print(f"Confirmed {clip}")
