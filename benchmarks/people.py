"""How the ready-made model does on real footage, none of which it was trained on.

    SVP_DATA=FOLDER python benchmarks/people.py [--model FILE] [PART ...]

The parts are: sets, room_labels, later_starts, cameras, pairs, stillness, own_actions and
correcting.
A fall is noticed if one is reported within 1 s of its label.
Every `started` counts as an alert, even if it is withdrawn.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from stream_svp import Action, ImageFrame, Model, Parser, Started, read_frames
from stream_svp.parallel import local_pool
from svp_trainer.annotations import Interval
from svp_trainer.data.dataset import read_dataset
from svp_trainer.evaluation.metrics import summarise
from svp_trainer.evaluation.review import outcome_of
from svp_trainer.jobs.people import prepare_adapting
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.scoring import evaluate
from svp_trainer.jobs.training import prepare

DATA = Path(os.environ.get("SVP_DATA", "data"))


@cache
def dataset(name):
    return read_dataset(DATA / name / "labels.csv")


def as_falls(outcome):
    """The room's labels call them `falling`."""
    truth = [replace(i, label="fall") for i in outcome.truth if i.label in ("fall", "falling")]
    return replace(outcome.only("fall"), truth=truth)


@cache
def outcomes(model, name):
    return [review.outcome for review in evaluate(Model.load(model), dataset(name))]


def fall_scores(found):
    falls = list(map(as_falls, found))
    scores, count = summarise(falls), sum(len(outcome.truth) for outcome in falls)
    delays = [
        min(near) - truth.start
        for outcome in falls
        for truth in outcome.truth
        if (near := [a.raised_at for a in outcome.alerts if a.confirmed and is_near(a, truth)])
    ]
    delay = f", alert after {median(delays):.1f} s" if delays else ""
    return (
        f"{scores['noticed']} of {count} noticed, {scores['false_alerts']} false alerts "
        f"({scores['false_alerts_withdrawn']} withdrawn) in {scores['seconds'] / 60:.1f} min{delay}"
    )


def is_near(alert, truth):
    return alert.start < truth.end + 1 and alert.raised_at > truth.start - 1


def parsed(model, frames):
    parser = Parser(Model.load(model))
    return [event for frame in frames for event in parser.push(frame)] + parser.finish()


def pictures(clip):
    return (ImageFrame(frame.time, frame.rgb(*frame.size)) for frame in read_frames(clip.path))


def sets(model):
    for name in ("falls", "homes", "floors", "room", "ordinary"):
        yield name, fall_scores(outcomes(model, name))
    yield "falls and homes", fall_scores(outcomes(model, "falls") + outcomes(model, "homes"))


def room_labels(model):
    return label_scores(outcomes(model, "room"))


def label_scores(found):
    scores = summarise(found)["labels"]
    for label in ("standup", "walk"):
        row = scores[label]
        yield (
            f"room: {label}",
            f"F1 {100 * row['f1']:.0f}; {row['noticed']} of {row['found'] + row['missed']} "
            f"noticed, {row['false_alerts']} false alerts",
        )


def from_later(model, seconds, clip):
    parser, events = Parser(Model.load(model)), []
    for frame in read_frames(clip.path):
        events += parser.push(frame) if frame.time >= seconds else []
    return outcome_of(events + parser.finish(), clip, frame.time)


def later_starts(model):
    """Ticks then fall on other frames, which shows how much of each figure is luck."""
    for seconds in (0.05, 0.1):
        for names in (("falls", "homes"), ("ordinary",), ("room",)):
            clips = [clip for name in names for clip in dataset(name).clips]
            with local_pool(len(clips)) as pool:
                found = list(pool.map(partial(from_later, model, seconds), clips))
            yield f"{' and '.join(names)}, {seconds} s later", fall_scores(found)
        yield from label_scores(found)


def mirrored(frames):
    return (ImageFrame(f.time, np.ascontiguousarray(f.image[:, ::-1])) for f in frames)


def half_size(frames):
    for frame in frames:
        small = cv2.resize(frame.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        yield ImageFrame(frame.time, small)


def twice_as_far(frames):
    """The person is half as large, in a picture of the same size with a black border."""
    for frame in half_size(frames):
        down, across = (side // 2 for side in frame.image.shape[:2])
        yield ImageFrame(frame.time, np.pad(frame.image, ((down, down), (across, across), (0, 0))))


def five_fps(frames):
    due = 0.0
    for frame in frames:
        if frame.time >= due - 1e-3:
            due += 0.2
            yield frame


def grey_and_dim(frames):
    """A quarter as bright, with noise of 3 grey levels."""
    cv2.setRNGSeed(0)
    for frame in frames:
        grey = cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY)
        noise = cv2.randn(np.zeros(grey.shape, np.float32), 0, 3)
        yield ImageFrame(frame.time, np.clip(grey / np.float32(4) + noise, 0, 255).astype(np.uint8))


def changed(model, change, clip):
    frames = list(change(pictures(clip)))
    return outcome_of(parsed(model, frames), clip, frames[-1].time)


def cameras(model):
    clips = dataset("homes").clips
    with local_pool(len(clips)) as pool:
        for change in (mirrored, half_size, twice_as_far, five_fps, grey_and_dim):
            found = list(pool.map(partial(changed, model, change), clips))
            yield f"homes, {change.__name__.replace('_', ' ')}", fall_scores(found)


def fall_clips():
    return [clip for clip in dataset("homes").clips if clip.intervals]


def side_by_side(model, clips):
    """Each clip's first and last pictures are held, so that the two falls begin together."""
    lead = max(clip.intervals[0].start for clip in clips)
    films = [list(pictures(clip)) for clip in clips]
    delays = [lead - clip.intervals[0].start for clip in clips]
    seconds = max(film[-1].time + delay for film, delay in zip(films, delays, strict=True))

    def frame_at(moment):
        halves = [
            film[min(np.searchsorted([f.time for f in film], moment - delay), len(film) - 1)]
            for film, delay in zip(films, delays, strict=True)
        ]
        return ImageFrame(moment, np.hstack([half.rgb(640, 360) for half in halves]))

    events = parsed(model, map(frame_at, np.arange(0, seconds, 0.08).tolist()))
    falls = [event for event in events if isinstance(event, Action) and event.label == "fall"]
    truth = Interval(lead, lead + 1.5, "fall")
    near = [fall for fall in falls if fall.start < truth.end + 1 and fall.end > truth.start - 1]
    sides = {int(fall.box[0] + fall.box[2] > 1): fall.actor for fall in near}
    return len(set(sides.values()))


def pairs(model):
    clips = fall_clips()
    couples = list(zip(clips[:7], clips[7:], strict=True))
    with local_pool(len(couples)) as pool:
        noticed = sum(pool.map(partial(side_by_side, model), couples))
    yield "two falls at once", f"{noticed} of {2 * len(couples)} noticed, each on its own side"


def held(frame, seconds, after=0.0):
    """One picture, with noise, from `after` seconds later."""
    grain = np.random.default_rng(0).normal(0, 3, (11, *frame.image.shape))
    stills = np.clip(frame.image + grain, 0, 255).astype(np.uint8)
    ticks = range(1, int(seconds / 0.16))
    return (ImageFrame(frame.time + after + 0.16 * tick, stills[tick % 11]) for tick in ticks)


def lies_to_the_end(events, since):
    """Whether `lying` is on from this time until the end, with no new fall."""
    lying = [event for event in events if isinstance(event, Action) and event.label == "lying"]
    falls = [event for event in events if isinstance(event, Started) and event.label == "fall"]
    lasts = any(action.start < since and action.end_reason == "stream_end" for action in lying)
    return lasts and not any(fall.start > since - 5 for fall in falls)


def for_10_minutes(model, film):
    return lies_to_the_end(parsed(model, chain(film, held(film[-1], 600))), film[-1].time + 5)


def after_a_gap_of_a_minute(model, film):
    last = film[-1]
    frames = chain(film, held(last, 5), held(last, 30, after=65))
    return lies_to_the_end(parsed(model, frames), last.time + 70)


def from_start_up(model, film):
    """The fall itself is not shown."""
    return lies_to_the_end(parsed(model, held(film[-1], 30)), film[-1].time + 15)


def stays_lying(model, case, clip):
    return case(model, list(pictures(clip)))


def stillness(model):
    """The last picture of each fall of homes is held."""
    clips = fall_clips()
    with local_pool(len(clips)) as pool:
        for case in (for_10_minutes, after_a_gap_of_a_minute, from_start_up):
            results = list(pool.map(partial(stays_lying, model, case), clips))
            lost = [clip.video for clip, stays in zip(clips, results, strict=True) if not stays]
            name = case.__name__.replace("_", " ")
            yield f"lying {name}", f"{sum(results)} of {len(clips)}; not {lost}"


def own_actions(_):
    trained = prepare(dataset("falls"), Request(actors="people")).run().model
    found = [review.outcome for review in evaluate(trained, dataset("homes"))]
    yield "--actors people, trained on falls, in homes", fall_scores(found)


def correcting(model):
    """The everyday clips of falls/ that raise an alert, listed with no action as a user would."""
    wrong = [
        clip.path
        for clip, outcome in zip(dataset("falls").clips, outcomes(model, "falls"), strict=True)
        if outcome.only("fall").alerts and not clip.intervals
    ]
    if not wrong:
        yield "--from people", "no false alarm to correct"
        return
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "labels.csv")
        labels.write_text("video,start,end,label\n" + "".join(f"{path},,,\n" for path in wrong))
        given = read_dataset(labels)
    corrected = prepare_adapting(given, Request(start_from="people")).run().model
    others = {name: dataset(name) for name in ("falls", "homes", "room", "ordinary")}
    for name, clips in ({f"the {len(wrong)} clips": given} | others).items():
        found = [review.outcome for review in evaluate(corrected, clips)]
        yield f"--from people, in {name}", fall_scores(found)


PARTS = {
    part.__name__: part
    for part in (
        *(sets, room_labels, later_starts, cameras, pairs, stillness),
        *(own_actions, correcting),
    )
}

if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parts", nargs="*", metavar="PART")
    arguments.add_argument("--model", default="people")
    options = arguments.parse_args()
    for part in options.parts or PARTS:
        for name, result in PARTS[part](options.model):
            print(f"{name}: {result}", flush=True)
