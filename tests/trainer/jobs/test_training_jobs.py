"""Training as a caller other than the command line sees it, on small arrays."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from cages import session, write_deeplabcut
from stream_svp import Model
from stream_svp.exports.running import events_of
from stream_svp.features.observations import Observations
from stream_svp.features.vectors import VectorFeatures
from stream_svp.model import Training
from stream_svp.sources import Source
from support import FORMATS, actions_in, cli, parse_all
from svp_trainer.annotations import Clip, Interval
from svp_trainer.data.dataset import Dataset, read_dataset
from svp_trainer.data.examples import Example
from svp_trainer.data.folds import inner_folds
from svp_trainer.data.footage import load_footage
from svp_trainer.demo.scene import write_labels, write_video
from svp_trainer.jobs import scoring
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.scoring import evaluate
from svp_trainer.jobs.training import prepare, remembering
from svp_trainer.runner import Runner
from svp_trainer.training.default import default_recipe
from svp_trainer.training.encoders.temporal import TemporalEncoding
from svp_trainer.training.fitting.track import Choices, fit_track
from svp_trainer.training.grammar.step_order import StepOrder
from svp_trainer.training.train import train

RATE = 5
FEATURES = VectorFeatures(RATE, width=2, per_tick=1)
BEEPS = tuple(Interval(start, start + 3, "beep") for start in (5, 20, 33, 50))
QUICK = TemporalEncoding(strengths=(1.0,), width=16, updates=100)
RECIPE = replace(default_recipe(FEATURES.tick_seconds), encodings=(QUICK,))


class InThisProcess:
    """An executor whose work the test can watch."""

    map = map


def signal(seed, beeps=BEEPS):
    values = np.random.default_rng(seed).normal(0, 0.2, (60 * RATE, 2)).astype("f4")
    for beep in beeps:
        values[int(beep.start * RATE) : int(beep.end * RATE), 0] += 1
    return values


def example(seed, video):
    values = signal(seed)
    edges = np.arange(len(values) + 1) / RATE
    times = np.column_stack([edges[:-1], edges[1:], edges[1:]])
    observations = Observations(times, values, np.empty((0, 0), "u1"), np.zeros(len(edges), int))
    return Example(observations, BEEPS, video)


def assert_finds_the_beeps(model):
    starts = [action.start for action in actions_in(parse_all(model, signal(99)))]
    assert starts == pytest.approx([beep.start for beep in BEEPS], abs=1)


def saved(model, folder):
    model.save(folder / "model.svp")
    return (folder / "model.svp").read_bytes()


def quick_job(labels, request=None, rate=RATE):
    job = prepare(read_dataset(labels, rate=rate), request, Runner(executor=InThisProcess()))
    if job.recipe.preset == "default":
        return replace(job, recipe=replace(job.recipe, encodings=(QUICK,)))
    return job


@pytest.fixture
def arrays(tmp_path):
    for seed in range(3):
        np.save(tmp_path / f"{seed}.npy", signal(seed))
    write_labels(tmp_path / "labels.csv", {f"{seed}.npy": BEEPS for seed in range(3)})
    return tmp_path / "labels.csv"


@pytest.mark.slow
def test_examples_in_memory_give_the_model_that_their_files_give(arrays, tmp_path):
    job = quick_job(arrays)
    examples = [example(seed, f"{seed}.npy") for seed in range(3)]
    model = remembering(train(examples, job.features, job.recipe).model, job.footage)
    assert saved(model, tmp_path) == saved(job.run().model, tmp_path)
    assert_finds_the_beeps(model)


def test_examples_of_one_video_may_overlap_and_share_a_fold():
    examples = [example(seed, f"video {seed % 3}") for seed in range(6)]

    model = train(examples, FEATURES, RECIPE).model

    assert_finds_the_beeps(model)
    assert (model.training.videos, model.training.labels["beep"].examples) == (3, 12)
    videos = [[part.video for part in fold] for fold in inner_folds(examples, 3)]
    assert videos == [[f"video {number}"] * 2 for number in range(3)]


@pytest.mark.slow
def test_an_encoder_and_a_track_can_be_fitted_without_selection():
    examples, step_orders = [example(0, "a")], {"beep": StepOrder.numbered(2)}
    choices = Choices(step_orders, ambiguity=1.0, penalty=0.1)

    encoder, encoded = QUICK.fit(examples, [step_orders], FEATURES)
    track = fit_track(encoder, encoded, choices, RECIPE.fitting)

    assert (encoder.width, len(track.grammar.units)) == (16, 3)
    facts = Training("", "default", 0, 1, 60, False, {})
    assert_finds_the_beeps(Model(FEATURES, encoder, (track,), 15, 3.2, facts))
    with pytest.raises(ValueError, match="must be encoded"):
        fit_track(encoder, examples, choices, RECIPE.fitting)


@pytest.mark.slow
def test_another_seed_gives_other_weights(arrays):
    first, again, other = (quick_job(arrays, Request(seed=seed)).run().model for seed in (0, 0, 1))
    assert first.id == again.id
    # The file names its seed, so its bytes would differ even if training ignored that.
    assert not np.allclose(first.encoder.layer.weights, other.encoder.layer.weights)
    assert not np.array_equal(first.tracks[0].head.weights, other.tracks[0].head.weights)


@pytest.fixture
def models_by_held_out_video(monkeypatch, tmp_path):
    def cross_validate(job):
        models, review = {}, scoring.review_recording

        def watch(model, regions, doze):
            models[regions[0].clip.video] = saved(model, tmp_path)
            return review(model, regions, doze)

        with monkeypatch.context() as patch:
            patch.setattr(scoring, "review_recording", watch)
            scoring.cross_validate(job, 2, Runner(executor=InThisProcess()))
        return models

    return cross_validate


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_no_array_or_label_of_a_test_fold_reaches_its_model(
    arrays, models_by_held_out_video, preset
):
    write_labels(arrays, {"0.npy": BEEPS, "1.npy": BEEPS})
    before = models_by_held_out_video(quick_job(arrays, Request(preset)))

    others = [Interval(10, 18, "beep"), Interval(12, 15, "buzz"), Interval(40, 47, "beep")]
    np.save(arrays.with_name("1.npy"), 5 * signal(7, others)[:250] + 3)
    write_labels(arrays, {"0.npy": BEEPS, "1.npy": others})
    after = models_by_held_out_video(quick_job(arrays, Request(preset)))

    assert after["1.npy"] == before["1.npy"]
    assert after["0.npy"] != before["0.npy"]


@pytest.mark.parametrize("name", ["{}.npy", "{}.csv"])
def test_a_fold_is_measured_as_if_its_training_files_were_all_there_is(tmp_path, name):
    for number in range(2):
        points = session(number, bouts=1)[0]
        write_deeplabcut(tmp_path / f"{number}.csv", points)
        np.save(tmp_path / f"{number}.npy", points.real)
    sniff, labels = [Interval(1, 2, "sniff")], tmp_path / "labels.csv"
    write_labels(labels, {name.format(0): sniff, name.format(1): sniff})
    whole, runner = quick_job(labels, rate=30), Runner(executor=InThisProcess())

    for job, (held_out,) in scoring.split_by_folds(whole, 2, runner):
        write_labels(labels, {job.footage[0].clip.video: sniff})
        alone = quick_job(labels, rate=30)
        assert job.features == alone.features != whole.features
        assert job.footage[0].entry == alone.footage[0].entry
        (unseen,) = load_footage(Dataset([held_out.clip], 30), alone.features, runner)
        assert held_out.entry == unseen.entry


@pytest.mark.slow
def test_no_picture_of_a_test_fold_reaches_its_codebooks(
    clip, take, pictures, models_by_held_out_video, tmp_path
):
    labels, truth = tmp_path / "labels.csv", take.script.truth
    write_labels(labels, {"a.mp4": truth, "b.mp4": truth})
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(clip, tmp_path / name)
    before = models_by_held_out_video(quick_job(labels, rate=None))

    write_video(tmp_path / "b.mp4", pictures[::-1])
    after = models_by_held_out_video(quick_job(labels, rate=None))

    assert after["b.mp4"] == before["b.mp4"]
    assert after["a.mp4"] != before["a.mp4"]


@pytest.mark.slow
def test_jobs_count_each_stage_to_its_end_and_print_nothing(arrays, capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("SVP_CACHE", str(tmp_path / "cache"))
    counts = {}

    def progress(stage, done, total):
        counts.setdefault((stage, total), []).append(done)

    dataset, runner = read_dataset(arrays, rate=RATE), Runner(progress, InThisProcess())
    job = replace(prepare(dataset, runner=runner), recipe=RECIPE)
    evaluate(job.run(progress).model, dataset, runner)
    scoring.cross_validate(job, 2, runner)

    stages = [stage for stage, _ in counts]
    assert stages == ["Measuring videos", "Training", "Scoring", "Training folds"]
    for (_, total), done in counts.items():
        assert done == sorted(done)
        assert set(done) == set(range(total + 1))
    assert capfd.readouterr() == ("", "")


def test_a_caller_cancels_by_raising(arrays):
    calls = []

    def cancel(stage, done, total):
        calls.append(done)
        if len(calls) == 3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        quick_job(arrays).run(cancel)
    assert calls == [0, 0, 0]  # in the middle of the first part


def test_a_label_that_is_never_seen_is_left_out_with_a_warning(arrays, caplog):
    job = quick_job(arrays)
    video = job.footage[0]
    clip = replace(video.clip, intervals=(*BEEPS, Interval(60, 61, "unseen")))

    model = replace(job, footage=[replace(video, clip=clip)]).run().model

    assert model.labels == ("beep",)
    assert "no action labelled 'unseen' can be seen" in caplog.text


@pytest.mark.slow
def test_scores_say_which_clips_the_model_was_trained_on_whatever_their_names(arrays, tmp_path):
    path, report = tmp_path / "model.svp", tmp_path / "report.html"
    quick_job(arrays).run().model.save(path)
    (tmp_path / "0.npy").rename(tmp_path / "renamed.npy")
    np.save(tmp_path / "0.npy", signal(7))
    write_labels(arrays, {"0.npy": BEEPS})
    unseen = cli("evaluate", path, arrays, "--json", "--report", report)
    assert json.loads(unseen.stdout)["training_clips"] == 0
    assert "expect it to notice" in report.read_text()
    assert "trained on" not in report.read_text() + unseen.stderr

    write_labels(arrays, {"0.npy": BEEPS, "renamed.npy": BEEPS})
    printed = cli("evaluate", path, arrays, "--report", report).stdout
    for text in (printed, report.read_text()):
        assert "trained on 1 of the 2 clips" in text
    assert "expect it to notice" not in report.read_text()


def test_a_model_that_does_not_know_its_clips_claims_nothing(tmp_path):
    folder = FORMATS / "model-1"
    (tmp_path / "a.csv").write_text(f"video,start,end,label\n{folder}/unseen.npy,,,\n")
    result = cli("evaluate", folder / "arrays.svp", tmp_path / "a.csv", "--json")
    assert json.loads(result.stdout)["training_clips"] is None
    assert "too old to say which clips" in result.stderr


@pytest.mark.slow
def test_cross_validation_notices_a_copy_in_another_fold(arrays):
    shutil.copy(arrays.with_name("0.npy"), arrays.with_name("1.npy"))
    reviews = scoring.cross_validate(quick_job(arrays), 3, Runner(executor=InThisProcess()))
    flags = {review.footage.clip.video: review.outcome.trained_on for review in reviews}
    assert flags == {"0.npy": True, "1.npy": True, "2.npy": False}


@pytest.mark.slow
def test_evaluate_dozes_as_parse_does(model, pictures, tmp_path):
    def outline(events):
        return [{**event.to_dict(), "camera": None, "id": None} for event in events]

    path, model = tmp_path / "a.mp4", replace(model, briefest_visit=5.0)
    write_video(path, [pictures[0]] * 300 + pictures)
    dataset, scored = Dataset([Clip("a.mp4", (), path=path)]), {}
    for doze in (True, False):
        (review,) = evaluate(model, dataset, doze=doze)
        parsed = [event for _, event in events_of({None: model}, Source(str(path), doze=doze))]
        scored[doze] = outline(review.events)
        assert scored[doze] == outline(parsed)
    assert scored[True] != scored[False]
