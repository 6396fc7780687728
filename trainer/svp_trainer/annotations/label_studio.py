"""Label Studio's JSON: tasks as exported in full or as JSON-MIN, or one as its webhook sends it.

Timeline labels are frames, from 1 and inclusive, at the *project's* rate and not the file's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from pydantic import BaseModel, FiniteFloat

from stream_svp.errors import InputError
from svp_trainer.annotations.documents import shaped
from svp_trainer.annotations.folders import MEDIA
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.times import parse_number

_DEFAULT_RATE = "24"
_RATE = re.compile(r"""<video\b[^>]*?\bframerate\s*=\s*["']([^"']*)""", re.IGNORECASE)
_SERVED_FROM = re.compile(r"^.*?/data/(upload/\d+/([0-9a-f]{8}-)?|local-files/\?d=)")


class _Range(BaseModel):
    start: FiniteFloat
    end: FiniteFloat


class _Value(BaseModel):
    ranges: list[_Range] = []
    timelinelabels: list[str] = []
    # Labels on an audio track, which is the older way to label a video's time, are in seconds.
    start: FiniteFloat | str | None = None
    end: FiniteFloat | str | None = None
    labels: list[str] = []


class _Result(BaseModel):
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    id: int | str = "?"
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    label_config: str | None = None


class _Account(NamedTuple):
    """One annotator's labels for a whole video."""

    where: str
    task: _Task
    annotation: _Annotation


def recognises(document: Any) -> bool:
    return isinstance(document, list) or (
        isinstance(document, dict) and bool({"annotation", "data"} & document.keys())
    )


def rows(path: Path, document: Any, reading: Reading) -> Iterator[Row]:
    def convert(video: str, accounts: list[_Account]) -> Iterator[Row]:
        where, task, annotation = _chosen(video, accounts)
        yield Row(where, video)
        for value in (result.value for result in annotation.result):
            spans = [
                (round((frames.start - 1) / rate, 6), round(frames.end / rate, 6))
                for frames in value.ranges
                for rate in [reading.use_frame_rate() or _rate(where, task)]
            ]
            if isinstance(value.start, float) and isinstance(value.end, float):
                spans.append((value.start, value.end))
            labels = value.timelinelabels + value.labels
            if not (spans and labels):
                reading.leave_out(where, "results that are not labelled intervals")
            for label, (start, end) in product(labels, spans):
                yield Row(where, video, Interval(start, end, label.strip(), where=where))

    items = shaped(
        path, list[dict[str, Any]], document if isinstance(document, list) else [document]
    )
    tasks = shaped(path, list[_Task], list(map(_as_full_task, items)))
    for task in tasks:  # once for the file, rather than for each task
        if not reading.frame_rate and any(
            result.value.ranges for annotation in task.annotations for result in annotation.result
        ):
            _rate(str(path), task)
    yield from reading.convert_all(convert, _accounts_by_video(path, tasks, reading).items())


def _as_full_task(item: dict[str, Any]) -> dict[str, Any]:
    """Give a webhook's payload, or a JSON-MIN item, the shape of a task in the full export."""
    project = item.get("project")
    config = {"label_config": project.get("label_config")} if isinstance(project, dict) else {}
    if isinstance(item.get("task"), dict) and "annotation" in item:
        return {**item["task"], **config, "annotations": [item["annotation"]]}
    if "data" in item:
        return item | config
    values = [value for field in item.values() if isinstance(field, list) for value in field]
    results = [{"value": value} for value in values if isinstance(value, dict)]
    done = results or item.get("annotation_id")
    return {
        "id": item.get("id", "?"),
        "data": item,
        "annotations": [{"result": results}] if done else [],
    }


def _accounts_by_video(
    path: Path, tasks: list[_Task], reading: Reading
) -> dict[str, list[_Account]]:
    """JSON-MIN repeats a task for each annotator, and a video may have been imported twice."""
    accounts: dict[str, list[_Account]] = defaultdict(list)
    for task in tasks:
        where = f"{path}, task {task.id}"
        done = [_Account(where, task, one) for one in task.annotations if not one.was_cancelled]
        if not done:  # not yet labelled, which is not the same as nothing happening
            reading.leave_out(where, "tasks that nobody has annotated")
            continue
        try:
            accounts[_video(where, task)] += done
        except InputError as error:
            reading.fault(error)
    return accounts


def _chosen(video: str, accounts: list[_Account]) -> _Account:
    accounts = [account for account in accounts if account.annotation.ground_truth] or accounts
    if len(accounts) > 1:
        tasks = dict.fromkeys(f"task {account.task.id}" for account in accounts)
        raise InputError(
            f"{' and '.join([accounts[0].where, *list(tasks)[1:]])}: {video} has {len(accounts)} "
            f"annotations; keep one, or mark one as the truth and export JSON, not JSON-MIN"
        )
    return accounts[0]


def _video(where: str, task: _Task) -> str:
    texts = {key: unquote(value) for key, value in task.data.items() if isinstance(value, str)}
    names = {key: _SERVED_FROM.sub("", text).partition("?")[0] for key, text in texts.items()}
    videos = {name for name in names.values() if name.lower().endswith(MEDIA)}
    if "video" not in names and len(videos) != 1:
        raise InputError(f"{where}: its data must name one video, and names {len(videos)}")
    return names["video"] if "video" in names else videos.pop()


def _rate(where: str, task: _Task) -> float:
    if task.label_config:
        stated = found[1] if (found := _RATE.search(task.label_config)) else _DEFAULT_RATE
        text = str(task.data.get(stated[1:], "")) if stated.startswith("$") else stated
        if (rate := parse_number(text)) and rate >= 1:
            return rate
    raise InputError(
        f"{where}: times are in frames, and the export does not hold the project's frame rate; "
        f"give it with --label-fps (the Video tag's frameRate, or {_DEFAULT_RATE} if it has none)"
    )
