from pathlib import Path
from typing import Annotated

import typer


def fetch(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="By default, where they are looked for."),
    ] = None,
) -> None:
    """Download the networks of `people` now, for a computer that will have no network."""
    from stream_svp.networks import fetching

    fetching.prepare(folder)
    print(f"The networks are in {folder or fetching.usual_folder()}")
