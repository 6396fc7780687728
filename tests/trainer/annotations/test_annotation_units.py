"""Times in whatever unit and form a spreadsheet states, and options that have no effect."""

from datetime import time

import openpyxl
import pytest

from stream_svp import InputError
from support import cli
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.cli.options import DataOptions, LabelOptions
from svp_trainer.data.dataset import read_dataset


@pytest.fixture
def times(tmp_path):
    """The spans of a table with these time columns and these rows of times."""

    def times(header, *rows, separator=",", **options):
        lines = [("video", header, "label"), *(("a.mp4", row, "wave") for row in rows)]
        (tmp_path / "a.csv").write_text("\n".join(map(separator.join, lines)))
        (clip,) = read_annotations(tmp_path / "a.csv", Reading(**options)).clips
        return [(interval.start, interval.end) for interval in clip.intervals]

    return times


SPELLINGS = ["{edge} ({unit})", "{edge}[{unit}]", "{edge}_{unit}", "{unit}_{edge}", "{edge}{unit}"]
SPELLINGS += ["{Edge}{Unit}", "{Edge}Time{Unit}", "{Edge} time in {unit}", "{unit}{Edge}"]
SPELLINGS += ["{Edge} / {unit}", "{Edge} - {UNIT}"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("unit", "row"),
    [
        ("frame", "2250,3000"),
        ("frames", "2250,3000"),
        ("ms", "90000,120000"),
        ("milliseconds", "90000,120000"),
        ("us", "90000000,120000000"),
        ("sec", "90,120"),
        ("min", "1.5,2"),
        ("minutes", "1.5,2"),
        ("hours", "0.025,0.0333333333333"),
    ],
)
def test_a_unit_is_honoured_however_the_heading_spells_it(times, spelling, unit, row):
    header = ",".join(
        spelling.format(
            edge=edge, Edge=edge.title(), unit=unit, Unit=unit.title(), UNIT=unit.upper()
        )
        for edge in ("start", "end")
    )
    assert times(header, row, frame_rate=25 if "frame" in unit else None) == [(90, 120)]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Start (mm.ss),End (mm.ss)", "1.30,1.45", (90, 105)),
        ("Start (min.sec),End (min.sec)", "1.3,2", (90, 120)),
        ("Start (mm.ss),End (mm.ss)", "1.05,1:10", (65, 70)),
        ("start_mmss,end_mmss", "45,130", (45, 90)),
        ("Start (hh.mm.ss),End (hh.mm.ss)", "1.00.05,1.00.07.5", (3605, 3607.5)),
        ("Start (hh:mm),End (hh:mm)", "01:30,01:45:00", (5400, 6300)),
        ("Start (h),End (h)", "1:30,1.75", (5400, 6300)),
        ("Start (min),End (min)", "1:30,2", (90, 120)),
        ("Start (mm:ss),End (mm:ss)", "45,00:01:30", (45, 90)),
        ("Start (hh:mm:ss.ms),End (hh:mm:ss.ms)", "00:00:01.250,00:00:02:500", (1.25, 2.5)),
        ("Start (ms),End", "1500,2500", (1.5, 2.5)),
        ("start,end", "1500 ms,1m30s", (1.5, 90)),
        ("start_min,start_sec,end_min,end_sec", "1,30,2,5", (90, 125)),
        ("start_min,start_sec,end_min,end_sec", "0.5,30,2,120", (30, 120)),
        ("start_frame,end_frame,fps", "30,60,30", (1, 2)),
        ("Start (frames at 30 fps),End (frames at 30 fps)", "30,60", (1, 2)),
        ("start_frame,stop_frame,start_timestamp,stop_timestamp", "120,240,0:02,0:04", (2, 4)),
        ("Start,Duration", "1,2", (1, 3)),
        ("Time (min),Duration (s)", "1,2", (60, 62)),
        ("tstart,tend", "1:30 min,100", (90, 100)),
        ("Start (min into the video),End (min into the video)", "1,2", (60, 120)),
        ("start_frame,end_frame,Frame rate", "30,60,30", (1, 2)),
        ("onset (ms),length", "1000,2000", (1, 3)),
        ("Start (hh:mm),Duration (min)", "1:30,15", (5400, 6300)),
        ("Start (mm:ss),Duration", "1:30,2.25", (90, 92.25)),
        ("start,end,duration", "1,3,600", (1, 3)),
        ("start (ms),end (ms)", '"12,400","15,000"', (12.4, 15)),
        ("start (ms),end (ms)", "900,1.500", (0.9, 1.5)),
        ("start (ms),end (ms)", "500.250,1500.250", (0.50025, 1.50025)),
        ("start (ms),end (ms)", '12\N{NO-BREAK SPACE}400,"1,215,000"', (12.4, 1215)),
        ("start,end", '"1,250","1,260.5"', (1250, 1260.5)),
        ("start,end", '"1,250","2,5"', (1.25, 2.5)),
        ("start,end", "1'250,1'260", (1250, 1260)),
        ("start,end", "1\N{FULLWIDTH FULL STOP}5,1\N{FULLWIDTH COLON}30", (1.5, 90)),
        ("start,end", "1.125,3", (1.125, 3)),
    ],
)
def test_times_are_read_as_stated(times, header, row, expected):
    assert times(header, row) == [expected]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("Start (mm.ss),End (mm.ss)", "1.30,1.75", "'1.75' is not a time"),
        ("Start (mm:ss),End (mm:ss)", "1.30,1.45", "'1.30' is not a time"),
        ("Start (hh:mm),End (hh:mm)", "5,6", "'5' is not a time"),
        ("Start (mm:ss),End (mm:ss)", "01:30:00,01:45:00", "spreadsheet may have added"),
        ("Start (samples),End (samples)", "1,2", "unit of the column"),
        ("Start (min),Duration", "1,2", "duration may be in seconds or in min"),
        ("start,end", '"1,200","1,250"', "thousands or a fraction"),
        ("start,end", "00:00:01:05,00:00:02:00", "--label-fps"),
    ],
)
def test_a_time_in_doubt_is_refused_with_the_cause(times, header, row, message):
    with pytest.raises(InputError, match=message):
        times(header, row)


def test_a_comma_is_a_decimal_mark_where_semicolons_separate_cells(times):
    assert times("start;end", "1,200;1,250", separator=";") == [(1.2, 1.25)]


def test_a_time_column_is_not_taken_for_the_video_or_the_label(tmp_path):
    header = "video_time,video_frames,file,start,end,action time,class"
    (tmp_path / "a.csv").write_text(f"{header}\n9,9,a.mp4,1,2,9,wave\n")
    (clip,) = read_annotations(tmp_path / "a.csv").clips
    assert (clip.video, clip.intervals[0].label) == ("a.mp4", "wave")


def test_a_workbooks_clock_cells_follow_the_heading(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["video", "Start (hh:mm)", "End (hh:mm)", "label"])
    book.active.append(["a.mp4", time(1, 30), time(1, 45), "sleep"])
    book.active["B2"].number_format = "h:mm"
    book.save(tmp_path / "a.xlsx")
    (interval,) = read_annotations(tmp_path / "a.xlsx").clips[0].intervals
    assert (interval.start, interval.end) == (5400, 6300)


def test_options_can_state_the_unit(times):
    assert times("start,end", "50,100", frame_rate=25) == [(2, 4)]
    assert times("start,end", '900,"1,250"', frame_rate=25) == [(36, 50)]
    assert times("start,end", "00:00:01:05,00:00:02:00", frame_rate=25) == [(1.2, 2)]
    assert times("A,B", "500,900", columns={"start": "A (ms)", "end": "B (ms)"}) == [(0.5, 0.9)]
    assert times("start,end,Span", "1,9,2", columns={"duration": "Span"}) == [(1, 3)]


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("actionstartms", "actionendms", (0.5, 0.9)),
        ("ms", "ms2", (0.5, 0.9)),
        ("t_min", "t_max", (500, 900)),
        ("F", "H", (500, 900)),
    ],
)
def test_a_column_named_in_an_option_keeps_its_unit(times, start, end, expected):
    assert times(f"{start},{end}", "500,900", columns={"start": start, "end": end}) == [expected]


def test_a_rate_that_another_file_needs_leaves_whole_seconds_alone(tmp_path):
    (tmp_path / "a.csv").write_text("video,start,end,label\na.mp4,50,100,wave\n")
    (tmp_path / "b.csv").write_text("video,start_frame,end_frame,label\nb.mp4,50,100,wave\n")
    clips = read_annotations(tmp_path, Reading(frame_rate=25)).clips
    assert [clip.intervals[0].start for clip in clips] == [50, 2]


@pytest.mark.parametrize(
    ("header", "row", "options", "option"),
    [
        ("start,end", "1.5,2", {"frame_rate": 25}, "--label-fps"),
        ("start (s),end (s)", "1,2", {"frame_rate": 25}, "--label-fps"),
        ("start,end,start_frame,end_frame", "1,2,25,50", {"frame_rate": 25}, "--label-fps"),
        ("start,end", "1,2", {"tiers": ("hands",)}, "--tier hands"),
        ("start,end", "1,2", {"columns": {"region": ""}}, "--column region="),
    ],
)
def test_an_option_with_no_effect_is_an_error(times, header, row, options, option):
    with pytest.raises(InputError, match=f"{option} has no effect"):
        times(header, row, **options)


def test_options_about_videos_must_have_an_effect_too(tmp_path):
    labels, config = tmp_path / "a.csv", tmp_path / "svp.toml"
    labels.write_text("video,start,end,label,region\na.mp4,1,2,wave,north\n")
    config.write_text('[cameras.door]\nsource = "a.mp4"\n')
    (tmp_path / "a.mp4").touch()
    options = {"videos": tmp_path, "columns": {"region": ""}}

    assert len(read_dataset(labels, Reading(**options)).clips) == 1
    with pytest.raises(InputError, match="--rate has no effect"):
        read_dataset(labels, Reading(**options), rate=25)
    with pytest.raises(InputError, match="--config has no effect"):
        DataOptions(config=config).dataset([labels])
    with pytest.raises(InputError, match="two columns for label"):
        LabelOptions(column=["label=a", "label=b"]).reading()
    refusal = cli("score", labels, labels, "--videos", tmp_path, status=2)
    assert "--videos has no effect" in refusal.stderr
