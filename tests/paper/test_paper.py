"""The parts of the paper preset, against independent implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.sparse.linalg import aslinearoperator
from scipy.special import log_softmax, rel_entr, softmax
from sklearn.kernel_approximation import AdditiveChi2Sampler

from stream_svp import Model, read_frames
from stream_svp.paper.chi_squared import ChiSquaredHead
from stream_svp.paper.harris import LOOK_AHEAD
from stream_svp.paper.stip import SIGMAS, TAUS, Level, StipExtractor
from support import actions_in, assert_alerts_close, assert_tiles, cli, frames_of, parse_all
from svp_trainer.demo.scene import Take, write_labels, write_video
from svp_trainer.training.fitting.ldl import Problem
from svp_trainer.training.paper.method import ChiSquaredMatrix


def square_at(places, size=(48, 96)):
    """A bright square, anti-aliased, whose left edge is at each place in turn."""
    y, x = np.mgrid[: size[0], : size[1]]
    edges = [np.clip(np.minimum(x - at, at + 16 - x), 0, 1) * (abs(y - 24.3) < 8) for at in places]
    return np.array(edges, np.float32)


def streamed_points(video):
    level, padded = Level(), [*video, *[video[-1]] * LOOK_AHEAD]
    found = ((time, point) for time, frame in enumerate(padded) for point in level.push(frame))
    return {(time - LOOK_AHEAD, *point[:4]) for time, point in found if time >= LOOK_AHEAD}


def batch_points(video):
    volume = np.pad(video.astype(float), ((20, 20), (0, 0), (0, 0)), "edge")

    def blur(values, tau, sigma, frames):
        radius = (frames, *[int(np.ceil(2.5 * sigma))] * 2)
        return gaussian_filter(values, (tau, sigma, sigma), mode="nearest", radius=radius)

    points = set()
    for sigma in SIGMAS:
        for tau in TAUS:
            slopes = np.stack(np.gradient(blur(volume, tau, sigma, 5)), -1) * [tau, sigma, sigma]
            slopes[:, [0, -1]] = slopes[:, :, [0, -1]] = 0
            pairs = [slopes[..., i] * slopes[..., j] for i in range(3) for j in range(3)]
            moments = np.stack([blur(p, tau * 2**0.5, sigma * 2**0.5, 8) for p in pairs], -1)
            moments = moments.reshape(*volume.shape, 3, 3)
            response = np.linalg.det(moments) - 0.0005 * np.einsum("...ii", moments) ** 3
            peaks = (response == maximum_filter(response, 3)) & (response > 1e-9)
            inside = np.argwhere(peaks[20:-20, 1:-1, 1:-1]).tolist()
            points |= {(time, y + 1, x + 1, sigma, tau) for time, y, x in inside}
    return points


def test_streamed_stip_equals_its_batch_form():
    noise = np.random.default_rng(0).normal(size=(40, 36, 44))
    video = np.clip(0.5 + 8 * gaussian_filter(noise, 2.5), 0, 1).astype(np.float32)
    expected = batch_points(video)
    assert len(expected) > 50
    assert streamed_points(video) == expected


def test_stip_fires_where_a_corner_turns_and_not_on_steady_motion():
    there_and_back = 8.2 + 1.3 * (30 - np.abs(np.arange(-30, 31)))
    times = {point[0] for point in streamed_points(square_at(there_and_back))}
    turns = (0, 30, 60)  # starting and stopping are turns too
    assert any(abs(time - 30) <= 2 for time in times)
    assert all(min(abs(time - turn) for turn in turns) <= 5 for time in times)


def test_stip_describes_every_frame_after_its_stated_look_ahead():
    video = square_at(50 + 2.1 * np.abs(np.arange(-15, 15)), (120, 160))
    extractor = StipExtractor()
    early = [extractor.push(frame) for frame in frames_of((255 * video).astype(np.uint8))]
    assert list(map(len, early)) == [0] * LOOK_AHEAD + [1] * (30 - LOOK_AHEAD)
    steps = [tick for completed in early for tick in completed] + extractor.finish()
    assert len(steps) == 30

    # At the turn, flow is to the left in the earlier cells and to the right in the later ones.
    flows = np.vstack([step.descriptors[:, 72:] for step in steps[14:17]]).reshape(-1, 2, 9, 5)
    assert flows[..., :4].sum(axis=(0, 2)).argmax(axis=1).tolist() == [2, 0]


@given(st.integers(0, 10**6))
@settings(max_examples=15)
def test_chi_squared_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    steps = [random.integers(0, 6, random.integers(0, 4)) for _ in range(25)]
    weights, prior = random.normal(size=(6, 3, 4)), random.normal(size=(3, 4)) / 10
    scorer = ChiSquaredHead(weights, prior).scorer(longest=8, history=8)

    for end, words in enumerate(steps, 1):
        ((table,),) = scorer.push([words])
        start = int(random.integers(max(0, end - 8), end))
        counts = np.bincount(np.concatenate(steps[start:end]), minlength=6)
        mapped = AdditiveChi2Sampler(sample_steps=2).fit_transform([counts / max(counts.sum(), 1)])
        logits = np.einsum("pw,wpu->u", mapped.reshape(3, 6), weights)
        expected = log_softmax(logits + (end - start) ** np.arange(3) @ prior)

        assert table[:, end - start] == pytest.approx(expected, abs=1e-12)
        assert scorer.log_distribution(start, end) == pytest.approx(expected, abs=1e-12)
        matrix = ChiSquaredMatrix([steps], [np.array([[start, end]])], 6)
        assert matrix.matmat(weights.reshape(18, 4))[0] == pytest.approx(logits, abs=1e-5)


def test_the_unregularised_fit_reaches_the_loss_of_pyldl():
    algorithms = pytest.importorskip(
        "pyldl.algorithms", reason="see docs/architecture.md for PyLDL"
    )
    random = np.random.default_rng(0)
    features = np.column_stack([random.normal(size=(150, 6)), np.ones(150)])
    targets = softmax(features @ random.normal(size=(7, 4)) + random.normal(size=(150, 4)), axis=1)
    theirs = algorithms.SA_BFGS()
    theirs.fit(features, targets)

    problem = Problem(aslinearoperator(features[:, :-1]), targets, np.full(150, 1 / 150), 0)
    ours = problem.loss_and_gradient(np.vstack(problem.solve(500, tolerance=1e-10)).ravel())[0]

    their_loss = rel_entr(targets, theirs.predict(features)).sum(axis=1).mean()
    assert their_loss - 1e-3 < ours <= their_loss + 1e-6


@pytest.mark.slow
def test_the_preset_trains_and_parses_with_a_track_for_each_label(tmp_path, clip):
    truths = {}
    for seed in range(3):
        take = Take(seed, ["walk", "fall", "walk"])
        write_video(tmp_path / f"{seed}.mp4", take.pictures())
        truths[f"{seed}.mp4"] = take.script.truth
    write_labels(tmp_path / "labels.csv", truths)
    cli("train", tmp_path / "labels.csv", "-o", tmp_path / "m.svp", "--preset", "paper", "--force")
    model = Model.load(tmp_path / "m.svp")

    events = parse_all(model, read_frames(clip))

    assert [track.grammar.labels for track in model.tracks] == [("fall",), ("walk",)]
    assert {rule.shortest for track in model.tracks for rule in track.grammar.rules} == {10}
    assert assert_tiles(events, track=0) == assert_tiles(events, track=1)
    assert_alerts_close(events)
    assert actions_in(events)
