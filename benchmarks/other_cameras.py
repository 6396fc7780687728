"""The same footage as another camera would send it.

    python benchmarks/other_cameras.py LABELS

A model is trained on four folds as they are. The fifth is encoded again in several ways, and its
actions are compared with the truth, and with those found in the original.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paper_report import markdown
from stream_svp import read_frames
from stream_svp.features.resampling import Resampler
from stream_svp.numeric import Bytes
from svp_trainer.data.dataset import Dataset, read_dataset
from svp_trainer.demo.scene import write_video
from svp_trainer.evaluation.metrics import summarise
from svp_trainer.evaluation.review import review
from svp_trainer.jobs.scoring import evaluate, split_by_folds
from svp_trainer.jobs.training import prepare


class Camera(NamedTuple):
    fps: int = 15
    size: tuple[int, int] = (320, 240)
    crf: int = 26
    gain: float = 1.0
    noise: float = 0.0


CAMERAS = {
    "15 fps": Camera(),
    "5 fps": Camera(fps=5),
    "15 fps, 96x72": Camera(size=(96, 72)),
    "15 fps, CRF 40": Camera(crf=40),
    "15 fps, a quarter as bright, noise of 4 grey levels": Camera(gain=0.25, noise=4),
}


def pictures(video: Path, camera: Camera) -> Iterator[Bytes]:
    frames = read_frames(video)
    resampler = Resampler(camera.fps, next(frames))
    random = np.random.default_rng(0)
    for sample in (sample for frame in frames for sample in resampler.push(frame)):
        picture = camera.gain * sample.grey(*camera.size)
        picture += random.normal(0, camera.noise, picture.shape) if camera.noise else 0
        yield picture.clip(0, 255).astype(np.uint8)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("labels", type=Path)
    job, held_out = split_by_folds(prepare(read_dataset(arguments.parse_args().labels)), 5)[0]
    model = job.run().model
    original = [review(model, video).outcome for video in held_out]
    rows = [["the original", f"{summarise(original)['f1']:.0%}", ""]]
    for name, camera in CAMERAS.items():
        with tempfile.TemporaryDirectory() as folder:
            copies = []
            for number, video in enumerate(held_out):
                path = Path(folder, f"{number}.mp4")
                write_video(path, pictures(video.clip.path, camera), camera.fps, camera.crf)
                copies.append(replace(video.clip, path=path))
            outcomes = [result.outcome for result in evaluate(model, Dataset(copies))]
        agreement = [
            replace(outcome, truth=before.detected)
            for outcome, before in zip(outcomes, original, strict=True)
        ]
        rows.append([name, *(f"{summarise(judged)['f1']:.0%}" for judged in (outcomes, agreement))])
    print(markdown(["", "F1 against the truth", "F1 against the original's actions"], rows))


if __name__ == "__main__":
    main()
