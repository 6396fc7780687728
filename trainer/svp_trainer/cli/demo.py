from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from stream_svp.errors import InputError
from svp_trainer.cli.options import Seed


def demo(
    folder: Annotated[
        Path, typer.Option("--dir", help="Where to leave the clips, labels and model.")
    ] = Path("svp-demo"),
    seed: Seed = 0,
) -> None:
    """Render a small scene, train on it, and parse it live through MQTT."""
    if find_spec("amqtt") is None:
        raise InputError('the demo needs its embedded broker: pip install "amqtt>=0.11"')
    from svp_trainer.cli.progress import terminal_runner
    from svp_trainer.demo.show import run_demo

    with terminal_runner() as runner:
        run_demo(folder, seed, runner)
