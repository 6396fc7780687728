"""Edits to labels.csv, checked by what the trainer's own reader then makes of it."""

import codecs
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stream_svp.errors import InputError
from stream_svp.features.view import View
from svp_trainer.annotations import read_annotations
from svp_trainer.annotations.editing import Mark
from svp_trainer.data.dataset import read_dataset
from svp_trainer.studio.labels import Edit, LabelStore, MarkEdit
from svp_trainer.studio.project import Conflict, Project
from svp_trainer.studio.questions import Question, most_informative_first

CLIP = "clips/a.mp4"
FALL = Mark(12.4, 14, "fall")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in "ab":
        (tmp_path / f"clips/{name}.mp4").touch()
    return Project(tmp_path)


def apply(project, *changes, **spans):
    return LabelStore(project).apply(CLIP, 100, Edit([MarkEdit(*c) for c in changes], **spans))


def spans(intervals):
    return [(interval.start, interval.end) for interval in intervals]


def test_a_spreadsheet_keeps_all_that_was_not_touched(project):
    before = (
        "Stürze im Flur\r\n\r\nFile;From;To;Behaviour;Remark\r\n# checked by Jo\r\n"
        'a.mp4;12,4;14,0;fall;"slipped;\r\nby the door"\r\n'
        "a.mp4; 0:41,5 ;0:43;fall;\r\nb.mp4;1;2;sit"
    )
    project.labels.write_bytes(before.encode("cp1252"))

    apply(project, (FALL, FALL._replace(end=14.25)), (None, Mark(50.5, 52, "wave")))

    after = before.replace("14,0", "14,25") + "\r\na.mp4;50,5;52;wave;\r\n"
    assert project.labels.read_bytes() == after.encode("cp1252")


@pytest.mark.parametrize(
    "table",
    [
        "video,start,end,label\nclips/a.mp4,12.4,14,fall\n",
        "label\tvideo\tstart (ms)\tend (ms)\nfall\ta.mp4\t12,400\t14,000\n",
        "video|time|duration|label\nD:\\study\\a.mp4|12.4|1.6|fall\n",
        "video,start_frame,end_frame,fps,label\na.mp4,310,350,25,fall\n",
        "video,start_min,start_sec,end_min,end_sec,label\na.mp4,0,12.4,0,14,fall\n",
        "video;start (mm:ss);end (mm:ss);label\na.mp4;0:12,4;0:14;fall\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_layout_of_times_reads_back_as_it_was_edited(project, table, encoding):
    project.labels.write_bytes(table.encode(encoding))
    odd = '=sit, "倒"; <b>|'

    apply(project, (FALL, Mark(1.25, 61.125, "fall")), (None, Mark(70, 71.5, odd, "bend")))

    (clip,) = read_annotations(project.labels).clips
    assert spans(clip.intervals) == [(1.25, 61.125), (70, 71.5)]
    assert (clip.intervals[1].label, clip.intervals[1].steps[0].label) == (odd, "bend")
    assert project.labels.read_bytes().startswith(table[:5].encode(encoding))


@pytest.mark.parametrize(
    "table",
    [
        "video,start,end,label\na.mp4,12.4,14,fall\n",
        "Video;Actor Y;Actor X;Start;End;Label\na.mp4;;;12,4;14;fall\n",
    ],
)
def test_a_labels_person_is_saved_kept_and_cleared(project, table):
    project.labels.write_text(table)
    pointed = FALL._replace(point=(0.25, 1))
    moved = pointed._replace(end=15)

    def points():
        return [action.point for action in read_annotations(project.labels).clips[0].intervals]

    apply(project, (FALL, pointed), (None, FALL._replace(start=12)))
    apply(project, (pointed, moved))
    assert points() == [None, (0.25, 1)]
    apply(project, (moved, FALL))
    assert points() == [None, None]


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ("video;start;end;label\na.mp4;1;2;sit\n", "a.mp4;12,4;14;fall"),
        ("video;start;end;label\na.mp4;1.5;2;sit\n", "a.mp4;12.4;14;fall"),
        ("video,start_frame,end_frame,fps,label\na.mp4,1,9,25,sit\n", "a.mp4,310,350,25,fall"),
        ("video,start,end,label,Score\na.mp4,1,2,sit,good\n", "a.mp4,12.4,14,fall,"),
    ],
)
def test_a_new_row_is_written_as_its_owner_would_write_it(project, table, row):
    project.labels.write_text(table)
    apply(project, (None, FALL))
    assert project.labels.read_text() == f"{table}{row}\n"


def test_a_label_that_the_encoding_lacks_makes_it_utf_8(project):
    project.labels.write_bytes("video,start,end,label\na.mp4,1,2,stürzen\n".encode("cp1252"))
    apply(project, (None, Mark(3, 4, "倒")))
    assert project.labels.read_bytes().startswith(codecs.BOM_UTF8)
    assert [i.label for i in read_annotations(project.labels).clips[0].intervals] == [
        "stürzen",
        "倒",
    ]


def test_time_is_background_only_once_it_has_been_watched(project):
    random, watched = np.random.default_rng(0), np.zeros(100, bool)
    apply(project, (None, FALL))
    for start in random.integers(0, 95, 12).tolist():
        apply(project, watch=[(start, start + 5)])
        watched[start : start + 5] = True
        (clip,) = read_annotations(project.labels).clips
        skipped = [any(a <= t + 0.5 < b for a, b in spans(clip.ambiguous)) for t in range(100)]
        assert skipped == (~watched).tolist()


def test_unwatched_time_is_left_out_of_every_region(project):
    apply(project, (None, FALL._replace(region="left")), watch=[(0, 20)])
    dataset = read_dataset(project.labels, views={"left": View(), "right": View()})
    assert [spans(clip.ambiguous) for clip in dataset.clips] == [[(20, 100)]] * 2


def test_watching_leaves_a_users_ambiguous_rows_alone(project):
    project.labels.write_text("video,start,end,label\na.mp4,5,9,ambiguous\n")
    apply(project, watch=[(0, 100)])
    assert spans(read_annotations(project.labels).clips[0].ambiguous) == [(5, 9)]


def test_removing_the_last_label_keeps_the_clip_and_its_group(project):
    project.labels.write_text("video,start,end,label,group\na.mp4,12.4,14,fall,monday\n")
    apply(project, (FALL, None))
    (clip,) = read_annotations(project.labels).clips
    assert (clip.intervals, clip.group) == ((), "monday")


def test_an_edit_can_be_undone_and_redone(project):
    store = LabelStore(project)
    store.apply(CLIP, 100, Edit([MarkEdit(None, FALL)], watch=[(10, 20)]))
    before = store.clips()
    changes = [MarkEdit(FALL, Mark(12, 15, "sit")), MarkEdit(None, Mark(30, 31, "wave"))]
    undo = store.apply(CLIP, 100, Edit(changes, watch=[(15, 40)]))
    after = store.clips()

    redo = store.apply(CLIP, 100, undo)
    assert LabelStore(project).clips() == before != after
    store.apply(CLIP, 100, redo)
    assert LabelStore(project).clips() == after


def test_changes_made_elsewhere_are_kept_and_a_stale_edit_is_refused_whole(project):
    store = LabelStore(project)
    store.apply(CLIP, 100, Edit([MarkEdit(None, FALL)], watch=[(0, 100)]))
    elsewhere = project.labels.read_text().replace("12.4", "12.5") + "b.mp4,1,2,sit\n"
    project.labels.write_text(elsewhere)

    with pytest.raises(Conflict):
        store.apply(CLIP, 100, Edit([MarkEdit(None, Mark(1, 2, "wave")), MarkEdit(FALL, None)]))
    assert project.labels.read_text() == elsewhere
    store.apply(CLIP, 100, Edit([MarkEdit(None, Mark(3, 4, "wave"))]))

    clips = read_annotations(project.labels).clips
    assert [spans(clip.intervals) for clip in clips] == [[(1, 2)], [(3, 4), (12.5, 14)]]


def test_two_studios_in_one_folder_lose_nothing(project):
    def add(start):
        apply(Project(project.root), (None, Mark(start, start + 1, "fall")))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(20)))
    assert len(read_annotations(project.labels).clips[0].intervals) == 20


def test_a_table_with_a_faulty_row_is_not_written_over(project):
    project.labels.write_text(text := "video,start,end,label\na.mp4,soon,2,fall\n")
    with pytest.raises(InputError, match="line 2: 'soon' is not a time"):
        apply(project, (None, FALL))
    assert project.labels.read_text() == text


@pytest.mark.parametrize(
    "mark",
    [
        Mark(5, 5, "a"),
        Mark(-1, 5, "a"),
        Mark(5, 200, "a"),
        Mark(1, 2, " "),
        FALL._replace(point=(2, 0)),
    ],
)
def test_a_label_that_training_would_refuse_is_not_saved(project, mark):
    with pytest.raises(InputError):
        apply(project, (None, mark))
    assert not project.labels.exists()


def test_two_labels_are_not_joined_if_training_would_refuse_their_steps(project):
    project.labels.write_text(text := "video,start,end,label,step\na.mp4,1,9,a,x\na.mp4,2,3,b,y\n")
    with pytest.raises(InputError, match="lies within"):
        LabelStore(project).rewrite(lambda _, mark, __: mark._replace(label="a"))
    assert project.labels.read_text() == text


def test_proposals_wait_until_answered_and_the_most_doubtful_comes_first(project):
    sure, doubtful, unlikely = proposals = [
        Question(CLIP, start, start + 2, "fall", confidence=confidence)
        for start, confidence in ((10, 0.99), (20, 0.55), (30, 0.2))
    ]
    assert most_informative_first(proposals) == [doubtful, unlikely, sure]

    def waiting():
        labels = LabelStore(project).clips()[CLIP]
        return [proposal for proposal in proposals if not proposal.implied_answer(labels)]

    apply(project, (None, Mark(10.5, 11, "fall")))
    undo = apply(project, watch=[(20, 22)])
    assert waiting() == [unlikely]
    LabelStore(project).apply(CLIP, 100, undo)
    assert waiting() == [doubtful, unlikely]
