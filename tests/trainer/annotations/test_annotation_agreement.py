"""Several labels files that describe one video."""

import openpyxl
import pytest

from stream_svp import InputError
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.data.dataset import read_dataset

HEADER = ["video", "start", "end", "label", "group"]


@pytest.fixture
def corrected(tmp_path):
    """A saved clip with its CSV, and these rows in a workbook beside it."""

    def corrected(*rows):
        (tmp_path / "a.mp4").touch()
        (tmp_path / "a.csv").write_text("video,start,end,label\na.mp4,1.004,2,fall\n")
        book = openpyxl.Workbook()
        for row in [HEADER, *rows]:
            book.active.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path

    return corrected


@pytest.mark.parametrize(
    "rows",
    [
        [["a.mp4", 1, 2, "sitdown"]],
        [["a.mp4", 1, 2.5, "fall"]],
        [["a.mp4", 1, 2, "fall"], ["a.mp4", 5, 6, "fall"]],
        [["a.mp4", 1, 2, "ambiguous"]],
        [["a.mp4"]],
        [["C:\\clips\\a.mp4"]],
        [],
    ],
)
def test_files_that_disagree_are_both_named(corrected, rows):
    with pytest.raises(InputError, match=r"a\.csv and .*a\.xlsx disagree about .*keep the file"):
        read_dataset(corrected(*rows))


@pytest.mark.parametrize("video", ["a.mp4", "./a.mp4", "C:\\clips\\a.mp4"])
def test_files_that_agree_count_once(corrected, video):
    (found,) = read_dataset(corrected([video, 1, 2, "Fall", "monday"])).clips
    assert (len(found.intervals), found.group) == (1, "monday")


def test_files_are_compared_even_where_no_video_is_needed(corrected):
    folder = corrected(["a.mp4", 1, 2, "fall"])
    assert len(read_annotations([folder, folder / "a.csv"]).clips) == 1
    with pytest.raises(InputError, match=r"only one has 'walk' from 1 to 2 s \(.*row 2\)"):
        read_annotations(corrected(["a.mp4", 1, 2, "walk"]))


def test_files_may_share_out_a_videos_regions(tmp_path):
    for region in ("bed", "door"):
        rows = f"video,start,end,label,region\na.mp4,1,2,fall,{region}\n"
        (tmp_path / f"{region}.csv").write_text(rows)
    assert [clip.region for clip in read_annotations(tmp_path).clips] == ["bed", "door"]


def test_a_workbook_that_cannot_be_read_is_not_passed_over_in_silence(corrected):
    folder, reading = corrected(["a.mp4", 1, 2, "fall"]), Reading(keep_going=True)
    (folder / "a.ods").touch()
    read_annotations(folder, reading)
    assert "a.ods is not read" in reading.doubts[0]
