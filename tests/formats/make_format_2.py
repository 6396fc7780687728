"""How the files in model-2/ were made. It runs only on 0.2.0 (commit 3458164).

`temporal.svp` was trained by that release. `converted.svp` is a model of 0.1.0 that it saved again,
so it holds the older encoder. Beside each are the events that 0.2.0 found in `unseen.npy`.
"""

import tempfile
from pathlib import Path

from make_format_1 import RATE, record, run

from stream_svp import Model

OUT = Path(__file__).resolve().with_name("model-2")


def main(folder):
    OUT.mkdir(exist_ok=True)
    rows = [row for seed in range(3) for row in record(folder / f"{seed}.npy", seed, 6)]
    lines = [line for table, line in rows if table == "jobs"]
    (folder / "jobs.csv").write_text("video,start,end,label,step\n" + "".join(lines))
    record(OUT / "unseen.npy", 9, 3)

    run(folder, "train", "jobs.csv", "--rate", RATE, "-o", OUT / "temporal.svp")
    Model.load(OUT.with_name("model-1") / "arrays.svp").save(OUT / "converted.svp")
    for path in OUT.glob("*.svp"):
        path.with_suffix(".jsonl").write_bytes(run(OUT, "parse", path.name, "unseen.npy"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
