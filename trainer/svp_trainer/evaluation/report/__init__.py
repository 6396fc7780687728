"""A page that shows how a model did, and where it went wrong. It works offline."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from stream_svp.exports.palette import Palette
from stream_svp.files import replacing
from svp_trainer.evaluation import score_text
from svp_trainer.evaluation.metrics import USUAL_IOU, summarise
from svp_trainer.evaluation.plain_words import verdicts
from svp_trainer.evaluation.report.mistakes import mistakes_in
from svp_trainer.evaluation.report.playback import playable
from svp_trainer.evaluation.report.timeline import GREYS, css_colour, timeline
from svp_trainer.evaluation.review import Review
from svp_trainer.runner import QUIET, Runner

log = logging.getLogger(__name__)

MAX_MISTAKES = 1000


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
    urls = playable([review.footage.clip.path for review in reviews], path, rate, runner)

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
        verdicts=verdicts([review.outcome for review in reviews]),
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
