import logging
from pathlib import Path
from typing import Annotated

import typer

log = logging.getLogger(__name__)


def studio(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[FOLDER]", file_okay=False, help="For clips, labels and models."),
    ] = Path(),
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="On this computer; port 0 takes a free one.")
    ] = "127.0.0.1:9478",
) -> None:
    """Set up cameras, label, train and review in a browser. Prints the link to open."""
    import asyncio

    from svp_trainer.studio.guard import loopback_address

    host, port = loopback_address(listen)
    folder.mkdir(parents=True, exist_ok=True)
    from svp_trainer.studio.server import serve

    def announce(link: str) -> None:
        log.info("The studio is working in %s. Open this link; Ctrl-C ends it.", folder.resolve())
        print(link, flush=True)

    asyncio.run(serve(folder, host, port, announce))
