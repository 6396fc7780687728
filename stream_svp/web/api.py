"""The JSON API beneath the board. docs/reference/api.md describes it."""

import asyncio
import io
import json
import math
import time
from dataclasses import replace
from typing import Annotated, Any, Literal, cast

from aiohttp import web
from pydantic import ConfigDict, Field, TypeAdapter

from stream_svp.daemon.loading import in_thread
from stream_svp.daemon.status import Daemon
from stream_svp.delivery.commands import VERBS, Command, NewView, Switch, Verb, read_remark
from stream_svp.delivery.history import Query
from stream_svp.delivery.history_csv import write_csv
from stream_svp.errors import InputError, SvpError
from stream_svp.settings.alarms import Duration
from stream_svp.settings.dates import read_date
from stream_svp.settings.values import AnyCase, Section
from stream_svp.web import reports
from stream_svp.web.access import Access

LOGIN = "login"
LONGEST_PAUSE = 7 * 86400
MAX_ROWS, MAX_CSV_ROWS = 10_000, 100_000

_OBJECT = TypeAdapter(dict[str, Any])


class _Login(Section):
    user: str = ""
    password: str


class _Addressed(Section):
    """Other fields are ignored, so that a room or an alarm can be sent back as it came."""

    model_config = ConfigDict(extra="ignore")
    camera: str


class _Pause(_Addressed):
    seconds: Annotated[Duration, Field(gt=0, le=LONGEST_PAUSE)] = Field(alias="for")


class _Search(Section):
    start: str = Field("", alias="from")
    end: str = Field("", alias="to")
    camera: str = ""
    kind: Annotated[Literal["alarm", "action", "gap", "all"], AnyCase] = "alarm"
    limit: int = Field(200, ge=1, le=MAX_ROWS)


class Api:
    def __init__(self, daemon: Daemon, access: Access) -> None:
        self._daemon = daemon
        self._access = access
        self._loading = asyncio.Lock()
        self.board: str | None = None
        """The address that it listens on, if it has got one."""

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/login", self._log_in, name=LOGIN),
            web.get("/api/state", self._state),
            web.get("/api/settings", self._settings),
            web.get("/api/history", self._history),
            web.get("/api/history.csv", self._history_as_csv),
            web.post(f"/api/{{verb:{'|'.join(VERBS)}}}", self._remark),
            web.post("/api/pause", self._pause),
            web.post("/api/resume", self._resume),
            web.post("/api/accept_view", self._accept_view),
            web.get("/api/reload", self._foresee_reload),
            web.post("/api/reload", self._reload),
        ]

    async def _log_in(self, request: web.Request) -> web.Response:
        login = _Login.checked(await _body(request))
        return web.json_response(
            {"token": self._access.log_in(request, login.user, login.password)}
        )

    async def _state(self, _: web.Request) -> web.Response:
        return web.json_response(reports.state(self._daemon))

    async def _settings(self, _: web.Request) -> web.Response:
        return web.json_response(reports.running(self._daemon) | {"board": self.board})

    async def _history(self, request: web.Request) -> web.Response:
        search = _Search.checked(dict(request.query))
        query = replace(self._query(search), limit=search.limit + 1, newest_first=True)
        rows = await self._daemon.history(query)
        shown = [reports.history_row(self._daemon.plan, row) for row in rows[: search.limit]]
        return web.json_response({"rows": shown, "has_more": len(rows) > search.limit})

    async def _history_as_csv(self, request: web.Request) -> web.Response:
        query = self._query(_Search.checked(dict(request.query)))
        rows, text = (
            await self._daemon.history(replace(query, limit=MAX_CSV_ROWS + 1)),
            io.StringIO(),
        )
        if len(rows) > MAX_CSV_ROWS:
            raise InputError(
                f"over {MAX_CSV_ROWS:,} rows match; choose fewer days, or use `stream-svp history`"
            )
        await in_thread(lambda: write_csv(rows, text))
        # Without the mark, Excel garbles any name that is not ASCII.
        body = text.getvalue().encode("utf-8-sig")
        return web.Response(body=body, content_type="text/csv", charset="utf-8")

    def _query(self, search: _Search) -> Query:
        camera = self._daemon.plan.cameras.get(search.camera)
        views = (search.camera, *(camera.models if camera else ()))
        return Query(
            start=read_date(search.start) if search.start else -math.inf,
            end=read_date(search.end, is_end=True) if search.end else math.inf,
            cameras=views if search.camera else (),
            kinds=("alarm", "action", "gap") if search.kind == "all" else (search.kind,),
        )

    async def _remark(self, request: web.Request) -> web.Response:
        verb, body = cast(Verb, request.match_info["verb"]), await _body(request)
        if remark := read_remark(_Addressed.checked(body).camera, verb, json.dumps(body)):
            return self._obey(remark)
        needed = "`label`, and both or neither of `start` and `end`"
        raise InputError(f"give {needed if verb == 'missed' else 'an `id` or a `name`, as text'}")

    async def _pause(self, request: web.Request) -> web.Response:
        pause = _Pause.checked(await _body(request))
        return self._obey(Switch(pause.camera, enabled=False, until=time.time() + pause.seconds))

    async def _resume(self, request: web.Request) -> web.Response:
        return self._obey(Switch(_Addressed.checked(await _body(request)).camera, enabled=True))

    async def _accept_view(self, request: web.Request) -> web.Response:
        return self._obey(NewView(_Addressed.checked(await _body(request)).camera))

    def _obey(self, command: Command) -> web.Response:
        outcome = self._daemon.obey(command)
        if outcome == "no such camera":
            raise web.HTTPNotFound(text="there is no such camera")
        if outcome == "no such alarm":
            raise web.HTTPConflict(text="that alarm is not on; it may have ended, or been answered")
        return web.json_response({"done": True})

    async def _foresee_reload(self, _: web.Request) -> web.Response:
        try:
            async with self._loading:  # each load holds every model in memory
                plan = await self._daemon.next_plan()
        except SvpError as error:
            raise web.HTTPConflict(text=f"a reload would be refused: {error}") from None
        return web.json_response({"changes": reports.changes(self._daemon.plan, plan)})

    async def _reload(self, _: web.Request) -> web.Response:
        if problem := await self._daemon.reload():
            raise web.HTTPConflict(text=f"not reloaded, so the old settings stay: {problem}")
        return web.json_response({"done": True})


async def _body(request: web.Request) -> dict[str, Any]:
    """Whatever its Content-Type, so that `curl -d` needs no more options."""
    try:
        return _OBJECT.validate_json(await request.read())
    except ValueError:
        raise InputError('send a JSON object, such as {"camera": "hall"}') from None
