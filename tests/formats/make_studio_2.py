"""Write studio-2/, a studio's folder without its videos and models. Run it with release 0.2.0.

It has labels, a rejected proposal, a reviewed clip, a model's mistakes and a comparison.
"""

import shutil
import tempfile
from pathlib import Path

from stream_svp.model import Model
from svp_trainer.data.dataset import read_dataset
from svp_trainer.jobs import scoring
from svp_trainer.runner import QUIET
from svp_trainer.studio.api import Api
from svp_trainer.studio.models import comparing, training
from svp_trainer.studio.project import Project

HERE = Path(__file__).parent
SAVED = "door-20990104-101500"


def main(folder):
    (folder / "saved").mkdir()
    for name in ("a.mp4", "b.mp4", f"saved/{SAVED}.mp4"):
        shutil.copy(HERE / "model-1/unseen.mp4", folder / name)
    for name in ("scene", "paper"):
        shutil.copy(HERE / f"model-1/{name}.svp", folder)
    rows = f"video,start,end,label\n{SAVED}.mp4,1,2,fall\n{SAVED}.mp4,4,5,walk\n"
    (folder / f"saved/{SAVED}.csv").write_text(rows)
    (folder / "svp.toml").write_text(
        '[cameras.door]\nmodel = "scene.svp"\nclips.folder = "saved"\n'
    )
    project, model = Project(folder), Model.load(folder / "scene.svp")
    calls = Api(project).calls
    calls["names/add"](label="wave", step="raise")
    changes = [{"after": (n, n + 0.5, label)} for n, label in enumerate(model.labels)]
    calls["clip/edit"](clip="a.mp4", edit={"changes": changes, "watch": [(0, 1000)]})
    calls["names"]()

    dataset = read_dataset(project.labels)
    training._save_mistakes(project, model, scoring.evaluate(model, dataset))
    training._propose(project, model, dataset, QUIET)
    comparing.compare(project, "scene.svp", "paper.svp", "door", QUIET)
    first = calls["proposals"]()[0]
    calls["clip/edit"](clip="b.mp4", edit={"reject": [(first.start, first.end, first.label)]})
    calls["clip/edit"](
        clip=f"saved/{SAVED}.mp4", edit={"watch": [(1, 2)], "reject": [(1, 2, "fall")]}
    )
    print(calls["proposals"](), calls["reported"](), calls["live/comparison"](), calls["names"]())

    unwanted = shutil.ignore_patterns("*.mp4", "*.svp", "lock", "lanes", "saved", "clips")
    shutil.copytree(folder, HERE / "studio-2", ignore=unwanted)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
