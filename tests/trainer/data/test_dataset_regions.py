"""Rows that name no region, beside rows that do."""

from stream_svp import View
from svp_trainer.data.dataset import read_dataset


def test_ambiguous_time_with_no_region_holds_for_a_region_that_has_actions(tmp_path):
    (tmp_path / "a.mp4").touch()
    rows = ["video,start,end,label,region", "a.mp4,1,2,wave,left", "a.mp4,5,9,ambiguous,"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    views = {"left": View(box=(0, 0, 0.5, 1)), "right": View(box=(0.5, 0, 1, 1))}

    clips = read_dataset(tmp_path / "labels.csv", views=views).clips

    assert {clip.region: len(clip.intervals) for clip in clips} == {"left": 1, "right": 0}
    for clip in clips:
        assert [(spell.start, spell.end) for spell in clip.ambiguous] == [(5, 9)]
