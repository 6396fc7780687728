from typing import Annotated

import typer

from stream_svp.cli.options import AsJson
from stream_svp.files import check_writable
from svp_trainer.cli.options import DataOptions, Labels, ReportFile, TrainingOptions, with_groups


@with_groups
def crossval(
    labels: Labels,
    data: DataOptions,
    method: TrainingOptions,
    folds: Annotated[int, typer.Option(min=2, help="A group is never split.")] = 5,
    as_json: AsJson = False,
    report: ReportFile = None,
) -> None:
    """Train and score by folds, to see how a model does on clips that it has not seen."""
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation.report import write_report
    from svp_trainer.evaluation.review import cross_validate

    if report:
        check_writable(report, labels)
    with method.job(data.dataset(labels)) as job:
        reviews = cross_validate(job, folds)
    print_scores([review.outcome for review in reviews], as_json)
    if report:
        title = f"Cross-validation of {labels[0].name}"
        write_report(report, title, reviews, data.rate)
