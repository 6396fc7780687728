import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_svp import InputError
from stream_svp.files import guarded, unguarded
from svp_trainer.annotations import Clip, Interval, read_annotations
from svp_trainer.annotations.overlaps import assign_tracks, one_at_a_time

CLEAN = "video,start,end,label,group\na.mp4,12.5,75,café,one\na.mp4,80,81,café,\nb.mp4,,,,two\n"
CLIPS = (
    Clip("a.mp4", (Interval(12.5, 75, "café"), Interval(80, 81, "café")), "one"),
    Clip("b.mp4", (), "two"),
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_annotations(tmp_path / "labels.csv").clips

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("12.5", "12,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("12.5,75", "0:12.5,00:01:15"),
        CLEAN.replace("12.5,75", '"12,5",75 s'),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("b.mp4,,,,two", "./b.mp4,,,,TWO,,"),
        CLEAN.replace("81,café", "81,Café"),
        CLEAN.replace("video,start,end,label", "File,Start time (s),STOP,Behavior"),
        CLEAN.replace("video,start,end,label", "Datei,Von,Bis,Verhalten"),
        "Kitchen; week 1\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + "# checked on Monday\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text) == CLIPS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_of_spreadsheets_are_read(read, encoding):
    assert read(CLEAN, encoding) == CLIPS


@pytest.mark.parametrize("rows", [2, 30])
@pytest.mark.parametrize(
    ("code_page", "names"),
    [
        ("cp1251", ["падение", "ходьба"]),
        ("cp932", ["転倒", "立ち上がる"]),
        ("cp1252", ["allongé", "à terre"]),
        ("cp1252", ["caída", "stürzen"]),
    ],
)
def test_labels_keep_their_letters_and_a_guess_is_told(read, caplog, code_page, names, rows):
    names = names * (rows // 2)
    lines = (f"cam{n}.mp4;{n},5;{n + 3};{name}\r\n" for n, name in enumerate(names, 10))
    text = "video;start;end;label\r\n" + "".join(lines)
    for encoding in ("utf-8", "utf-8-sig", "utf-16", code_page):
        assert not caplog.text
        assert [clip.intervals[0].label for clip in read(text, encoding)] == names
    assert f"labels.csv is not Unicode, and was read as {code_page}" in caplog.text


@pytest.mark.parametrize("name", ["転倒", "座る", "ходьба", "ü"])
def test_valid_utf_8_is_never_taken_for_a_code_page(read, name):
    rows = "".join(f"cam{n}.mp4;{n},5;{n + 3};{name}\r\n" for n in range(20))
    assert {clip.intervals[0].label for clip in read(f"video;start;end;label\r\n{rows}")} == {name}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.mp4,5,4,fall", "end .* must come after"),
        ("a.mp4,-1,4,fall", "negative"),
        ("a.mp4,nan,4,fall", "'nan' is not a time"),
        ("a.mp4,1:75,200,fall", "'1:75' is not a time"),
        ("a.mp4,1,2,", "no label"),
        ("a.mp4,1,,café", "no end"),
        ("a.mp4,,2,other", "no start"),
        (",1,2,fall", "no video"),
        ("a.mp4,1,5,2,5,fall", "more cells than the header"),
        ('a.mp4,"1,250",1300,fall', "thousands"),
        ("a.mp4,1,2,fall,two", "one group"),
        ("a.mp4,1,2," + "x" * 101, "1 to 100"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(read, row, message):
    with pytest.raises(InputError, match=rf"labels\.csv, line 5: .*{message}"):
        read(CLEAN + row)


@pytest.mark.parametrize("label", ["胶薄凋拜", "падение", "می\u200cرود"])
def test_a_label_in_any_script_is_kept(read, label):
    assert read(CLEAN.replace("café", label))[0].intervals[0].label == label


def test_rows_that_are_not_intervals_are_counted(read, caplog):
    assert read(CLEAN + "a.mp4,3,3,café\na.mp4,4,NA,bark\nTotal,92.5,156,\n") == CLIPS
    assert "2 rows that are moments" in caplog.text
    assert "1 rows with no label" in caplog.text


def test_a_missing_column_is_named(read):
    with pytest.raises(InputError, match="no column is named end"):
        read("video,start,notes,label\n")


@given(st.text("'=+-@a1 "))
def test_exported_text_is_no_formula_and_reads_back(text):
    assert not guarded(text).startswith(tuple("=+-@"))
    assert unguarded(guarded(text)) == text


def test_ends_that_overlap_slightly_meet_halfway():
    typed = (Interval(1, 4.25, "walk"), Interval(4, 6, "fall"))
    assert assign_tracks([typed]) == [("fall", "walk")]
    assert one_at_a_time(typed) == [Interval(1, 4.125, "walk"), Interval(4.125, 6, "fall")]


def test_a_label_that_overlaps_itself_is_one_action():
    twice = [Interval(1, 5, "walk"), Interval(1, 5, "walk"), Interval(2, 9, "walk")]
    assert one_at_a_time(twice) == [Interval(1, 9, "walk")]


def test_labels_that_really_overlap_get_tracks_of_their_own():
    clip = Clip("a.mp4", (Interval(0, 9, "walk"), Interval(2, 4, "wave"), Interval(9, 11, "fall")))
    assert assign_tracks([clip.intervals]) == [("fall", "walk"), ("wave",)]


def test_thumos_class_files_honour_their_ambiguous_list(tmp_path):
    (tmp_path / "Diving_test.txt").write_text("video_1  1.0 4.5\r\n\r\nvideo_2\t2 3\r\n")
    (tmp_path / "Ambiguous_test.txt").write_text("video_1 8 9\nvideo_3 1 2\n")
    expected = (
        Clip("video_1", (Interval(1, 4.5, "Diving"),), None, (Interval(8, 9, "Ambiguous"),)),
        Clip("video_2", (Interval(2, 3, "Diving"),)),
    )
    assert read_annotations(tmp_path / "Diving_test.txt").clips == expected
    assert read_annotations(tmp_path).clips == expected


def test_the_real_thumos_and_activitynet_samples_agree(data):
    def high_jumps(name):
        clips = read_annotations(data / "labels" / name).clips
        return {
            (clip.video, action)
            for clip in clips
            for action in clip.intervals
            if action.label == "HighJump"
        }

    assert len(high_jumps("HighJump_test.txt")) == 135
    assert high_jumps("HighJump_test.txt") <= high_jumps("activitynet-style.json")


def test_malformed_json_is_refused_with_its_place(read):
    with pytest.raises(InputError, match=r"database/a/annotations/0/segment"):
        read('{"database": {"a": {"annotations": [{"segment": [1], "label": "x"}]}}}')


def test_step_rows_make_actions_with_or_without_a_row_for_the_whole(read):
    rows = ["1,2,job,pick", "2,4,job,fit", "4,5,job,Pick", "5,7,job,fit"]
    rows += ["20,30,job,", "20,22,job,pick", "22,25,job,fit", "25,30,job,pick"]
    (clip,) = read("video,start,end,label,step\n" + "".join(f"a.mp4,{row}\n" for row in rows))
    assert [
        (action.start, action.end, [step.label for step in action.steps])
        for action in clip.intervals
    ] == [
        (1, 4, ["pick", "fit"]),
        (4, 7, ["pick", "fit"]),
        (20, 30, ["pick", "fit", "pick"]),
    ]
