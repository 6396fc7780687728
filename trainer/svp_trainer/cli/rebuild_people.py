from pathlib import Path
from typing import Annotated

import typer

from stream_svp.files import check_writable
from svp_trainer.cli.options import Seed


def rebuild_people(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    seed: Seed = 0,
    episodes: Annotated[
        int | None, typer.Option(min=30, help="Of 27 s each. By default, as many as it ships with.")
    ] = None,
) -> None:
    """Build the ready-made model again, from the simulator."""
    check_writable(output)
    from svp_trainer.cli.progress import terminal_runner
    from svp_trainer.jobs.people import build_people, with_fingerprint
    from svp_trainer.people.ready_made import EPISODES

    with terminal_runner() as runner:
        with_fingerprint(build_people(seed, episodes or EPISODES, runner).model).save(output)
