"""The process that does a task. It reports in lines of JSON, and ends when the studio does."""

import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from stream_svp import urls
from stream_svp.errors import SvpError
from svp_trainer.runner import Runner
from svp_trainer.studio.project import Project

_MAX_WARNINGS = 20


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text = urls.scrubbed(record.getMessage())
        if text not in self._texts and len(self._texts) < _MAX_WARNINGS:
            self._texts.append(text)
            _report(warnings=self._texts)


def main(root: str, kind: str, arguments: str) -> None:
    threading.Thread(target=_end_with_the_studio, daemon=True).start()
    os.nice(10)  # cameras and the page come first
    for package in ("stream_svp", "svp_trainer"):
        logging.getLogger(package).addHandler(_Warnings())
    from svp_trainer.studio.models.choices import TrainingChoices
    from svp_trainer.studio.models.comparing import compare
    from svp_trainer.studio.models.training import train

    project, values = Project(Path(root)), json.loads(arguments)
    runner = Runner(lambda stage, done, total: _report(stage=stage, done=done, total=total))
    try:
        if kind == "compare":
            compare(project, values["running"], values["candidate"], values["camera"], runner)
        else:
            _report(model=train(project, TrainingChoices(**values), runner))
        _report(state="done")
    except (SvpError, OSError) as error:
        _report(state="failed", problem=urls.scrubbed(str(error)).replace(f"{project.root}/", ""))


def _report(**news: Any) -> None:
    print(json.dumps(news), flush=True)


def _end_with_the_studio() -> None:
    os.read(sys.stdin.fileno(), 1)  # nothing is ever sent, so this returns when the pipe closes
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
