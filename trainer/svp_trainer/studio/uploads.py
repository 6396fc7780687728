"""Take a clip that is dropped on the page."""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath

from aiohttp import web

from stream_svp.errors import InputError
from stream_svp.files import replacing
from stream_svp.for_trainer.media import has_pose_header
from svp_trainer.annotations.records import name_key
from svp_trainer.studio.labels import LabelStore
from svp_trainer.studio.playback import check_whole
from svp_trainer.studio.project import CLIP_SUFFIXES, Project, unused_path

MAX_BYTES = 4 * 2**30
_LONGEST_NAME = 200  # bytes
_SPARE_BYTES = 2**28


class Uploads:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = LabelStore(project)
        self._one_at_a_time = asyncio.Lock()  # so that two cannot choose the same name

    async def receive(self, request: web.Request) -> str:
        """Returns its name. It never takes another file's place, or its labels."""
        name, size = request.query.get("name", ""), request.content_length
        _check(name, size)
        (folder := self._project.inside("clips")).mkdir(exist_ok=True)
        if (size or 0) + _SPARE_BYTES > shutil.disk_usage(folder).free:
            raise InputError(f"the disk has no room for {name}")
        async with self._one_at_a_time:
            path = await asyncio.to_thread(self._free_path, folder / name)
            with replacing(path) as file:
                async for chunk in request.content.iter_chunked(2**20):
                    await asyncio.to_thread(file.write, chunk)
        try:
            await asyncio.to_thread(_check_contents, path)
        except InputError as error:
            path.unlink()
            reason = str(error).removeprefix(f"cannot read {path}: ")
            raise InputError(f"{name} was not added: {reason}") from None
        return self._project.name_of(path)

    def _free_path(self, wanted: Path) -> Path:
        """A row finds its video by name, wherever that lies, and may leave out the extension."""
        taken = {name_key(path.name) for path in self._project.files()}
        with suppress(InputError):  # the Label screen says what is wrong with the table
            spellings = (video.replace("\\", "/") for video in self._store.spellings())
            taken |= {name_key(PurePosixPath(video).name) for video in spellings}

        def is_taken(path: Path) -> bool:
            return os.path.lexists(path) or bool({name_key(path.name), name_key(path.stem)} & taken)

        return unused_path(wanted, is_taken)


def _check_contents(path: Path) -> None:
    if path.suffix.lower() == ".csv" and not has_pose_header(path):
        raise InputError("it is not a pose file. Labels go in labels.csv, in the folder")
    check_whole(path)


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
