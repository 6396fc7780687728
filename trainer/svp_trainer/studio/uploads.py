"""Take a clip that is dropped on the page."""

import asyncio
import shutil
from pathlib import PurePosixPath

from aiohttp import web

from stream_svp.errors import InputError
from stream_svp.files import replacing
from stream_svp.for_trainer.media import has_pose_header
from svp_trainer.studio.project import CLIP_SUFFIXES, Project, unused_path

MAX_BYTES = 4 * 2**30
_LONGEST_NAME = 200  # bytes
_SPARE_BYTES = 2**28


class Uploads:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._one_at_a_time = asyncio.Lock()  # so that two cannot choose the same name

    async def receive(self, request: web.Request) -> str:
        """Returns its name. It never takes another file's place."""
        name, size = request.query.get("name", ""), request.content_length
        _check(name, size)
        (folder := self._project.inside("clips")).mkdir(exist_ok=True)
        if (size or 0) + _SPARE_BYTES > shutil.disk_usage(folder).free:
            raise InputError(f"the disk has no room for {name}")
        async with self._one_at_a_time:
            path = unused_path(folder / name)
            with replacing(path) as file:
                async for chunk in request.content.iter_chunked(2**20):
                    await asyncio.to_thread(file.write, chunk)
        if path.suffix.lower() == ".csv" and not has_pose_header(path):
            path.unlink()
            raise InputError(f"{name} is not a pose file. Labels go in labels.csv, in the folder")
        return self._project.name_of(path)


def _check(name: str, size: int | None) -> None:
    is_plain = name.isprintable() and not name.startswith(".") and not {"/", "\\"} & set(name)
    if not is_plain or name != name.strip() or len(name.encode()) > _LONGEST_NAME:
        raise InputError("that file's name cannot be used; rename it")
    if PurePosixPath(name).suffix.lower() not in CLIP_SUFFIXES:
        raise InputError(f"{name} is not a video, a pose file or an array")
    if not size:
        raise InputError(f"{name} is empty")
    if size > MAX_BYTES:
        raise InputError(
            f"{name} is over {MAX_BYTES // 2**30} GiB; copy it into the folder instead"
        )
