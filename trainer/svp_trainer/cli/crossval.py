from typing import Annotated

import typer

from stream_svp.cli.options import AsJson
from stream_svp.errors import InputError
from stream_svp.files import check_writable
from svp_trainer.cli.options import (
    DataOptions,
    Doze,
    Labels,
    ReportFile,
    TrainingOptions,
    with_groups,
)


@with_groups
def crossval(
    labels: Labels,
    data: DataOptions,
    method: TrainingOptions,
    folds: Annotated[int, typer.Option(min=2, help="A group is never split.")] = 5,
    as_json: AsJson = False,
    report: ReportFile = None,
    doze: Doze = True,
) -> None:
    """Train and score by folds, to see how a model does on clips that it has not seen."""
    from svp_trainer.cli.progress import terminal_runner
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation.report import write_report
    from svp_trainer.jobs.scoring import cross_validate
    from svp_trainer.jobs.training import prepare

    if method.start_from:
        raise InputError("--from is for `train`; score its model on other clips with `evaluate`")
    if report:
        check_writable(report, labels)
    dataset = data.dataset(labels)
    with terminal_runner(method.scheduler) as runner:
        reviews = cross_validate(prepare(dataset, method.request(), runner), folds, runner, doze)
    print_scores([review.outcome for review in reviews], as_json)
    if report:
        title = f"Cross-validation of {labels[0].name}"
        with terminal_runner() as runner:
            write_report(report, title, reviews, data.rate, runner)
