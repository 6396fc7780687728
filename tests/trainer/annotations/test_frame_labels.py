import json
from pathlib import Path

import av
import numpy as np
import pytest

from stream_svp.errors import InputError
from support import FORMAT_1, cli, refusal
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.annotations.recordings import stated_length

FRAMES = ["background"] * 10 + ["take"] * 20 + ["cut tomato"] * 15 + ["background"] * 5
ACTIONS = [(1, 3, "take"), (3, 4.5, "cut tomato")]


@pytest.fixture(autouse=True)
def data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("groundTruth", "features", "videos", "splits"):
        Path(name).mkdir()
    Path("mapping.txt").write_text("0 take\n1 cut tomato\n2 background\n")
    Path("splits/train.split1.bundle").write_text("#bundle\n./data/groundTruth/tea.txt\n")
    write(FRAMES)


def write(frames, path="groundTruth/tea.txt"):
    Path(path).write_text("\n".join(frames) + "\n")


def film(count, rate=10):
    with av.open("videos/tea.mp4", "w") as container:
        container.metadata["title"] = "Teatime"
        stream = container.add_stream("libx264", rate, width=32, height=32)
        for _ in range(count):
            container.mux(stream.encode(av.VideoFrame(32, 32, "yuv420p")))
        container.mux(stream.encode())


def actions(path="groundTruth", **options):
    (clip,) = read_annotations(Path(path), Reading(**options)).clips
    return [(action.start, action.end, action.label) for action in clip.intervals]


@pytest.mark.parametrize(
    "path", [".", "groundTruth", "groundTruth/tea.txt", "splits/train.split1.bundle"]
)
@pytest.mark.parametrize("option", ["rate", "frame_rate"])
def test_a_data_set_is_read_from_any_of_its_parts(path, option):
    assert actions(path, **{option: 10}) == ACTIONS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(FRAMES),
        " \n".join(FRAMES) + "\n\n\n",
        "\n".join(["label", *FRAMES]),
        "\n".join(FRAMES).replace("background", "SIL"),
        "\n".join(FRAMES).replace("take\ncut", "Take\ncut"),
        "2\n" * 10 + "0\n" * 20 + "1\n" * 15 + "2\n" * 5,
    ],
    ids=["windows", "padded", "heading", "silence", "case", "numbers"],
)
def test_ways_of_saving(text):
    Path("groundTruth/tea.txt").write_bytes(text.encode())
    assert actions(rate=10) == ACTIONS


def test_a_video_whose_title_is_not_utf_8_is_read():
    film(len(FRAMES))
    video = Path("videos/tea.mp4")
    video.write_bytes(video.read_bytes().replace(b"Teatime", "Théière".encode("cp1252")))
    assert actions() == ACTIONS
    assert stated_length(video) == 5


def test_the_background_can_be_named():
    write(["rest"] * 5 + ["SIL"] * 5)
    assert actions(rate=10, background=("Rest",)) == [(0.5, 1, "SIL")]
    with pytest.raises(InputError, match="--background idle has no effect"):
        actions(rate=10, background=("idle",))


def test_an_empty_line_is_refused():
    write(["take", "take", "", "take"])
    with pytest.raises(InputError, match="line 3: the line is empty"):
        actions(rate=10)


def test_the_rate_is_never_guessed():
    assert "its video was not found; give the frames a second with --rate" in refusal("labels", ".")
    np.save("features/tea.npy", np.zeros((50, 4)))
    assert "features/tea.npy has no timestamps" in refusal("labels", ".")


def test_the_video_gives_the_rate():
    film(50)
    assert actions() == ACTIONS
    assert read_annotations(Path("groundTruth")).clips[0].video == "../videos/tea.mp4"


def test_lines_must_match_the_video():
    film(100, rate=20)
    with pytest.raises(
        InputError, match=r"50 labels, but videos/tea\.mp4 has 100 frames.*label-fps"
    ):
        actions()
    assert actions(frame_rate=10, needs_recordings=True) == ACTIONS
    with pytest.raises(InputError, match="which need 75 at the rate given"):
        actions(frame_rate=15, needs_recordings=True)


@pytest.mark.parametrize(
    ("shape", "message"), [((60, 4), r"50 labels, but .* has 60 rows;"), ((8, 50), "transposed")]
)
def test_lines_must_match_the_array(shape, message):
    np.save("features/tea.npy", np.zeros(shape))
    with pytest.raises(InputError, match=message):
        actions(rate=10, needs_recordings=True)


def test_one_frame_too_few_is_only_a_warning(caplog):
    film(49)
    write([*FRAMES[:-1], "take"])
    assert actions() == [*ACTIONS, (4.9, 5, "take")]
    assert "50 labels, but videos/tea.mp4 has 49 frames" in caplog.text


def test_both_sides_of_score_can_have_a_label_a_frame():
    Path("results").mkdir()
    write(["take"] * 10 + FRAMES[10:], "results/tea.txt")
    scores = json.loads(cli("score", ".", "results", "--rate", 10, "--json").stdout)
    assert (scores["frame_accuracy"], scores["edit"]) == (0.8, 1)
    write(FRAMES[::2], "results/tea.txt")
    assert "covers 2.5 s, but" in refusal("score", ".", "results", "--rate", 10)


def test_a_rate_that_nothing_needs_is_refused():
    Path("a.csv").write_text("video,start,end,label\na.mp4,1,2,take")
    assert "--rate has no effect" in refusal("labels", "a.csv", "--rate", 10)
    assert "--rate has no effect" in refusal("score", "a.csv", "a.csv", "--rate", 10)


def test_commands_that_read_the_recordings_find_them():
    np.save("features/tea.npy", np.random.default_rng(0).random((50, 4)))
    assert "1 usable videos" in cli("check", ".", "--rate", 10).stdout
    np.save("features/tea.npy", np.zeros((70, 4)))
    assert "has 70 rows" in refusal("train", "groundTruth", "--rate", 10, "-o", "a.svp")
    model = FORMAT_1 / "arrays.svp"
    assert "has 70 rows" in refusal("evaluate", model, "groundTruth")  # at the model's rate
