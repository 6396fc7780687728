"""Build the ready-made model, alone or with a user's clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stream_svp.errors import InputError
from stream_svp.model import Model
from svp_trainer.annotations.records import name_key
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.examples import Example
from svp_trainer.data.footage import Footage, check_seen, examples_of, load_footage, warn_of_unowned
from svp_trainer.jobs.presets import Request, check_for_people
from svp_trainer.jobs.training import remembering
from svp_trainer.people import adapting
from svp_trainer.people.ready_made import EPISODES, HELD_OUT, LABELS, fit_people
from svp_trainer.people.simulation.episodes import FEATURES
from svp_trainer.people.simulation.library import fingerprint, simulated
from svp_trainer.progress import Progress, ignore_progress
from svp_trainer.runner import QUIET, Runner
from svp_trainer.training.train import Trained


def build_people(
    seed: int = 0, episodes: int = EPISODES, runner: Runner = QUIET, users: Sequence[Example] = ()
) -> Trained:
    """From the simulator, and these examples of a user's."""
    examples = simulated(seed, episodes, runner)
    cut = len(examples) - max(round(HELD_OUT * len(examples)), 1)
    while cut > 1 and examples[cut].video == examples[cut - 1].video:  # an episode is never split
        cut -= 1
    training = examples[:cut] + (adapting.weighted(users, examples) if users else [])
    return fit_people(training, examples[cut:], seed, runner.progress)


def with_fingerprint(model: Model) -> Model:
    """Of the simulator as it is now, by which a test can tell that the model has gone stale."""
    facts = replace(model.training, simulation=fingerprint(model.training.seed))
    return replace(model, training=facts)


@dataclass(frozen=True)
class AdaptingJob:
    """Like a `TrainingJob`, for `--from people`."""

    footage: list[Footage]
    seed: int
    episodes: int = EPISODES

    def run(self, progress: Progress = ignore_progress) -> Trained:
        check_seen(self.footage)
        examples = adapting.spelled_as_ours(examples_of(self.footage))
        labelled = {interval.label for example in examples for interval in example.intervals}
        users = adapting.completed(examples, labelled)
        model, held_out = build_people(self.seed, self.episodes, Runner(progress), users)
        return Trained(remembering(model, self.footage), held_out)


def prepare_adapting(dataset: Dataset, request: Request, runner: Runner = QUIET) -> AdaptingJob:
    check_for_people(request, dataset)
    known = set(map(name_key, LABELS))
    for interval in (interval for clip in dataset.clips for interval in clip.intervals):
        if name_key(interval.label) not in known:
            raise InputError(
                f"{interval.where}: the ready-made model has no label {interval.label!r}, only "
                f"{', '.join(LABELS)}; rename it, or learn new labels with --actors people"
            )
    footage = load_footage(dataset, FEATURES, runner)
    warn_of_unowned(footage)
    return AdaptingJob(footage, request.seed)
