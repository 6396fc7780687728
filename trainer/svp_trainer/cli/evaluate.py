from stream_svp.cli.options import AsJson, Beam, MaxLag, ModelFile, Rate, Sensitivity, sensitivities
from svp_trainer.cli.options import Labels, Videos


def evaluate(
    model: ModelFile,
    labels: Labels,
    videos: Videos = None,
    as_json: AsJson = False,
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    rate: Rate = None,
) -> None:
    """Score a model on labelled clips, through the streaming parser."""
    from stream_svp.model import Model
    from svp_trainer.annotations import read_annotations
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation import judge
    from svp_trainer.footage import load_footage
    from svp_trainer.locating import locate_videos

    loaded = Model.load(model).tuned(
        beam=beam, max_lag=max_lag, sensitivity=sensitivities(sensitivity)
    )
    annotations = read_annotations(labels)
    paths = locate_videos(annotations, videos)
    footage = load_footage(annotations.clips, paths, loaded.features, rate)
    print_scores([judge(loaded, each) for each in footage], as_json)
