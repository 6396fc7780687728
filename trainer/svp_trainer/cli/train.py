import logging
from pathlib import Path
from typing import Annotated

import typer

from stream_svp.errors import SvpError
from stream_svp.files import check_writable
from svp_trainer.cli.options import DataOptions, Labels, TrainingOptions, with_groups

log = logging.getLogger(__name__)


@with_groups
def train(
    labels: Labels,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    data: DataOptions,
    method: TrainingOptions,
    force: Annotated[
        bool, typer.Option("--force", help="Write the model even if it has learned nothing.")
    ] = False,
) -> None:
    """Fit a model to labelled clips."""
    check_writable(output, filter(None, [*labels, method.grammar, data.config]))
    from svp_trainer.cli.progress import terminal_runner
    from svp_trainer.jobs.people import prepare_adapting
    from svp_trainer.jobs.training import prepare
    from svp_trainer.training.diagnosis import why_blind

    dataset = data.dataset(labels)
    check_writable(output, (clip.path for clip in dataset.clips))
    with terminal_runner(method.scheduler) as runner:
        job = (prepare_adapting if method.start_from else prepare)(
            dataset, method.request(), runner
        )
        trained = job.run(runner.progress)

    log.info(
        "On %sfootage that was held out in training:", "simulated " if method.start_from else ""
    )
    for label, record in trained.model.training.labels.items():
        log.info("  %s: %s", label, record.estimate())
    if (cause := why_blind(trained, job.footage)) and not force:
        raise SvpError(f"the model does no better than chance, so it was not written: {cause}")
    trained.model.save(output)
    log.info("Wrote %s", output)
