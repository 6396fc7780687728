import logging

from stream_svp.cli.options import AsJson, Beam, MaxLag, ModelFile, Sensitivity, sensitivities
from stream_svp.files import check_writable
from svp_trainer.cli.options import DataOptions, Doze, Labels, ReportFile, with_groups

log = logging.getLogger(__name__)


@with_groups
def evaluate(
    model: ModelFile,
    labels: Labels,
    data: DataOptions,
    as_json: AsJson = False,
    report: ReportFile = None,
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    doze: Doze = True,
) -> None:
    """Score a model on labelled clips, through the streaming parser."""
    from stream_svp.model import READY_MADE, Model
    from svp_trainer.cli.progress import terminal_runner
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation.label_mismatch import check_labels, labels_of
    from svp_trainer.evaluation.report import write_report
    from svp_trainer.jobs import scoring

    if report:
        check_writable(report, [model, *labels])
    loaded = Model.load(model).tuned(
        beam=beam, max_lag=max_lag, sensitivity=sensitivities(sensitivity)
    )
    reading = data.reading()
    if not loaded.features.reads_pictures:
        reading.model_rate = loaded.features.rate
    dataset = data.dataset(labels, reading)
    true_labels = labels_of(dataset.clips)
    check_labels(true_labels, ", ".join(map(str, labels)), loaded.labels, f"the model {model}")
    if loaded.training.recordings is None and loaded.training != Model.load(READY_MADE).training:
        log.warning(
            "%s is too old to say which clips it was trained on; on those, it scores too well",
            model,
        )
    with terminal_runner() as runner:
        reviews = scoring.evaluate(loaded, dataset, runner, doze)
        print_scores([review.outcome for review in reviews], as_json)
        if report:
            write_report(report, f"{model.name} on {labels[0].name}", reviews, data.rate, runner)
