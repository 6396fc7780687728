from pathlib import Path
from typing import Annotated

import typer


def confirm(
    clips: Annotated[
        list[Path], typer.Argument(metavar="CLIP...", help="Clips that the daemon saved.")
    ],
) -> None:
    """Say that you have watched these clips and their labels are right, so training uses them."""
    from stream_svp.daemon import clip_folder

    for clip in clips:
        clip_folder.confirm(clip)
        print(f"Confirmed {clip}")
