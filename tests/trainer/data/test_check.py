import cv2
import numpy as np

from support import cli
from svp_trainer.demo.scene import write_video


def test_every_problem_is_listed_at_once_with_its_line(clip, tmp_path):
    (tmp_path / "a.mp4").symlink_to(clip)
    (tmp_path / "text.mp4").write_text("not a video")
    rows = {
        "a.mp4,1,2,walking": "too few examples",
        "a.mp4,3,4,walking": None,
        "a.mp4,3.0,4,walking": "duplicate",
        "a.mp4,6,5,walking": "must come after",
        "a.mp4,soon,5,walking": "not a time",
        "a.mp4,5,6,Walking": "differs by case",
        "a.mp4,7,8,wlaking": "typo for 'walking'",
        "a.mp4,9,900,walking": "past the end",
        "gone.mp4,1,2,walking": "no video gone.mp4",
        "text.mp4,1,2,walking": "not a video",
    }
    (tmp_path / "a.csv").write_text("\n".join(["video,start,end,label", *rows]))

    lines = cli("check", tmp_path / "a.csv", status=2).stdout.splitlines()

    for number, problem in enumerate(rows.values(), 2):
        messages = [line for line in lines if f"a.csv, line {number}: " in line]
        assert any(problem in line for line in messages) if problem else not messages
    assert lines[-1] == "Errors: 5. Warnings: 5."


def test_a_contact_sheet_shows_whether_times_are_right(tmp_path):
    lit = [np.full((48, 64), 230 if 100 <= n <= 151 else 90, np.uint8) for n in range(300)]
    write_video(tmp_path / "a.mp4", lit)
    (tmp_path / "a.csv").write_text("video,start,end,label\na.mp4,4,6,../right\na.mp4,5.2,7.2,late")

    output = cli("check", tmp_path / "a.csv", "--sheets", tmp_path / "sheets").stdout

    assert "2.0 s" in output
    sheets = [cv2.imread(str(path), 0) for path in sorted((tmp_path / "sheets").iterdir())]
    bright = [
        "".join("#" if value > 200 else "." for value in sheet[80, 80::160]) for sheet in sheets
    ]
    assert bright == ["..#####..", ".###....."]
