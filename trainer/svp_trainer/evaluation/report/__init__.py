"""A page that shows how a model did, and where it went wrong. It works offline."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import jinja2

from stream_svp.files import replacing
from stream_svp.for_trainer.media import (
    DecodedFrame,
    Palette,
    Source,
    Stream,
    encode,
    even_size,
    frames_of,
)
from svp_trainer.evaluation import score_text
from svp_trainer.evaluation.metrics import USUAL_IOU, summarise
from svp_trainer.evaluation.plain_words import GRADES, verdicts, worst
from svp_trainer.evaluation.report.mistakes import mistakes_in
from svp_trainer.evaluation.report.timeline import GREYS, css_colour, timeline
from svp_trainer.evaluation.review import Review
from svp_trainer.runner import QUIET, Runner

log = logging.getLogger(__name__)

MAX_MISTAKES = 1000

_BROWSERS_PLAY = {"h264": (".mp4", ".m4v", ".mov"), "vp8": (".webm",), "vp9": (".webm", ".mp4")}


def write_report(
    path: Path, title: str, reviews: Sequence[Review], rate: float | None, runner: Runner = QUIET
) -> None:
    reviews = sorted(
        reviews, key=lambda review: (review.footage.clip.video, review.footage.clip.region or "")
    )
    scores = summarise([review.outcome for review in reviews])
    known = (
        unit.label for review in reviews for track in review.units for unit in track if unit.label
    )
    labels = list({name.casefold(): name for name in (*known, *scores["labels"])}.values())
    palette = Palette(labels)
    mistakes = mistakes_in([review.outcome for review in reviews])
    judged = verdicts([review.outcome for review in reviews])
    urls = _playable([review.footage.clip.path for review in reviews], path, rate, runner)

    videos = [timeline(review, palette, urls[review.footage.clip.path]) for review in reviews]
    drawn = {block.colour for video in videos for lane in video.lanes for block in lane.blocks}

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": _clock, "colour": lambda n: css_colour(palette.of_label(n))}
    page = environment.get_template("page.html").render(
        title=title,
        script=_script(),
        scores=scores,
        verdicts=judged,
        worst=worst(judged),
        grades=GRADES,
        iou=str(USUAL_IOU),
        labels=sorted(labels),
        text=score_text,
        mistakes=mistakes,
        max_mistakes=MAX_MISTAKES,
        videos=videos,
        greys={name: colour for name, colour in GREYS.items() if colour in drawn},
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    log.info("Wrote %s", path)


def _script() -> str:
    """The modules as one, since a page that is opened as a file cannot import."""
    names = ("timeline_drawing.js", "timeline.js", "downloading.js", "page.js")
    texts = (Path(__file__).with_name(name).read_text("utf-8") for name in names)
    return re.sub(r"(?m)^import .*;$", "", "\n".join(texts))


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"


def _playable(
    videos: Sequence[Path], page: Path, rate: float | None, runner: Runner
) -> dict[Path, str | None]:
    """The URL of each video, relative to the page, or of a copy if browsers cannot play it.

    An array has no picture, so it gets None.
    """
    folder = page.with_name(f"{page.stem}-videos")
    shown = {video: video for video in videos if not Source(str(video)).is_array}
    copies = [(video, folder / _copy_name(video)) for video in shown if not _plays(video, rate)]
    if copies:
        folder.mkdir(exist_ok=True)
        runner.map("Copying videos for the browser", partial(_copy, rate), copies)
    links = {
        video: quote(os.fsencode(os.path.relpath(target.resolve(), page.resolve().parent)))
        for video, target in (shown | dict(copies)).items()
    }
    return {video: links.get(video) for video in videos}


def _plays(video: Path, rate: float | None) -> bool:
    with closing(Stream(Source(str(video), rate))) as stream:
        decoder = stream.video.codec_context
        usual = decoder.pix_fmt in ("yuv420p", "yuvj420p")
        # A browser counts from the file's zero, and we from its first frame.
        late = (stream.video.start_time or 0) * (stream.video.time_base or 0) > 0.2
        return usual and not late and video.suffix.lower() in _BROWSERS_PLAY.get(decoder.name, ())


def _copy_name(video: Path) -> str:
    return f"{hashlib.sha256(os.fsencode(video.resolve())).hexdigest()[:12]}.mp4"


def _copy(rate: float | None, job: tuple[Path, Path]) -> None:
    video, copy = job
    frames = (
        frame for frame in frames_of(Source(str(video), rate)) if isinstance(frame, DecodedFrame)
    )
    first = next(frames)
    size = even_size(first.size, 160, 640)
    encode(copy, ((frame.time, frame.rgb(*size)) for frame in chain([first], frames)))
