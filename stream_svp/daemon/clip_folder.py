"""Saved clips, each with a labels file beside it, under a quota.

A clip and its labels are given the same time of change. If those differ, someone has corrected the
labels, and the pair is never deleted. Nor is a clip that another labels file is named after.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import SvpError
from stream_svp.settings.schema import ClipSettings
from stream_svp.spreadsheet import write_rows
from stream_svp.video.clips import clip_path, suffix_for, write_clip
from stream_svp.video.retiming import Coded
from stream_svp.video.stream import Stream

_OURS = re.compile(r".*-\d{8}-\d{6}(-\d+)?\.(mp4|mkv|mov)")
_LABELS_FILE = re.compile(r".*\.(csv|tsv|txt|xls[xm]?|ods|numbers|eaf|json|boris)", re.IGNORECASE)


class Label(NamedTuple):
    start: float
    end: float
    label: str
    region: str


class ClipFolder:
    def __init__(self, settings: ClipSettings, camera: str) -> None:
        self._folder = settings.folder
        self._quota = settings.quota_mb * 1e6
        self._camera = camera

    def add(
        self, start: float, stream: Stream, packets: Sequence[Coded], labels: Sequence[Label]
    ) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._make_room(sum(len(packet.data) + 16 for packet in packets) + 4096)
        clip = clip_path(self._folder, self._camera, start, suffix_for(stream))
        write_clip(clip, stream, packets)
        regions = ["region"] if any(label.region for label in labels) else []
        header = ["video", "start", "end", "label", *regions]
        rows = [
            [clip.name, round(label.start, 2), round(label.end, 2), *label[2:]][: len(header)]
            for label in sorted(labels)
            if label.end - label.start > 0.02
        ]
        # The byte-order mark tells Excel that it is UTF-8.
        with clip.with_suffix(".csv").open("w", encoding="utf-8-sig", newline="") as file:
            write_rows(file, [header, *(rows or [[clip.name, "", "", ""]])])  # type: ignore[list-item]
        for path in (clip, clip.with_suffix(".csv")):
            os.utime(path, (int(start), int(start)))

    def _make_room(self, needed: int) -> None:
        paths = set(self._folder.iterdir())
        clips = [path for path in paths if _OURS.fullmatch(path.name)]
        others = paths - {clip.with_suffix(".csv") for clip in clips}
        saved_as = "/".join(path.name for path in others if _LABELS_FILE.fullmatch(path.name))
        facts = sorted((path.stat().st_mtime, path.stat().st_size, path) for path in clips)
        spare = [
            (size, path)
            for changed, size, path in facts
            if path.stem not in saved_as and _is_untouched(path, changed)
        ]
        excess = sum(size for _, size, _ in facts) + needed - self._quota
        if excess > sum(size for size, _ in spare):
            raise SvpError(
                f"corrected clips fill the quota of {self._folder}; move them, or raise quota_mb"
            )
        for size, path in spare:
            if excess > 0:
                excess -= size
                path.unlink(missing_ok=True)
                path.with_suffix(".csv").unlink(missing_ok=True)


def _is_untouched(clip: Path, changed: float) -> bool:
    labels = clip.with_suffix(".csv")
    return labels.exists() and labels.stat().st_mtime == changed
