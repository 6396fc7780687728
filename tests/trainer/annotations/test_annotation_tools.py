"""Exports of annotation tools. Where a library can write the format, it makes the sample."""

import csv
import io
import json
import zipfile
from datetime import time

import openpyxl
import pympi
import pytest

from cameras import noise
from stream_svp import InputError
from support import cli
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.data.dataset import read_dataset
from svp_trainer.demo.scene import write_video


def spans(path, **reading):
    clips = read_annotations(path, Reading(**reading)).clips
    return [
        (clip.video, action.start, action.end, action.label)
        for clip in clips
        for action in clip.intervals
    ]


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_as_its_cells_are_shown(tmp_path):
    rows = [["Kitchen"], [], [None, "File", "From", "To", "Class", "Notes"]]
    rows += [[None, "a.mp4", 1.25, "2,5", 7, "x"], [None, "a.mp4", time(0, 1, 2), time(1, 15), 7]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["nothing here"]], Labels=rows)
    book = openpyxl.load_workbook(path)
    book["Labels"]["D5"].number_format = "h:mm"  # what Excel makes of a typed 1:15
    book.save(path)
    assert spans(path) == [("a.mp4", 1.25, 2.5, "7"), ("a.mp4", 62, 75, "7")]


def test_columns_can_be_named_and_carry_units(saved):
    path = saved("a.csv", "Plik;Od (ms);Do (ms);Zachowanie;type\na.mp4;1500;2500;Sturz;x\n")
    names = {"video": "plik", "start": "Od", "end": "Do (ms)", "label": "Zachowanie"}
    assert spans(path, columns=names) == [("a.mp4", 1.5, 2.5, "Sturz")]
    with pytest.raises(InputError, match="--column video="):
        spans(path)
    path = saved("b.csv", "video,start_frame,end_frame,label\na.mp4,30,45,x\n")
    assert spans(path, frame_rate=30) == [("a.mp4", 1, 1.5, "x")]
    with pytest.raises(InputError, match="--label-fps"):
        spans(path)


def test_real_boris_exports(data, tmp_path, caplog):
    source = data / "labels/boris-aggregated.csv"
    table = list(csv.reader(io.StringIO(source.read_text())))
    states = [(r[3], float(r[11]), float(r[12]), r[7]) for r in table if r[10] == "STATE"]
    assert spans(source) == sorted(states)
    assert "left out 413 rows" in caplog.text
    assert spans(workbook(tmp_path / "a.xlsx", events=table)) == sorted(states)
    times = [span[1:3] for span in spans(data / "labels/boris-tabular.csv")]
    assert times == [(3.3, 7.75), (9.9, 16.2), (18.35, 24.475), (38.425, 46.1)]


def test_an_old_boris_observation_over_two_files_needs_their_lengths(data, tmp_path):
    source = data / "labels/boris-aggregated.tsv"
    with pytest.raises(InputError, match=r"through 2 files.*--videos"):
        spans(source)
    for seconds in (180, 360):
        write_video(
            tmp_path / f"video_test_25fps_{seconds}s.mp4", noise(1, (16, 16)) * 25 * seconds
        )
    assert spans(source, videos=tmp_path)[3][:3] == ("video_test_25fps_360s.mp4", 47.805, 73.53)


BORIS_8 = "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type"


def test_boris_pairs_by_subject_and_undoes_offsets_and_joins(saved):
    events = ["a,dig,START,101", "b,dig,START,102", "a,dig,STOP,103", "b,dig,STOP,112"]
    common = "o,player #1:C:\\one.mp4;C:\\two.mp4,100,10.0;20.0"
    text = f"{BORIS_8},Time\n" + "".join(f"{common},{event}\n" for event in events)
    assert spans(saved("a.csv", text)) == [
        ("C:/one.mp4", 1, 3, "dig"),
        ("C:/one.mp4", 2, 10, "dig"),
        ("C:/two.mp4", 0, 2, "dig"),
    ]
    with pytest.raises(InputError, match="line 3: this START of 'dig' has no STOP"):
        spans(saved("a.csv", text.rpartition(common)[0]))


def test_boris_pairs_by_modifiers_too(saved):
    events = ["START,1,cup,left", "START,2,cup,right", "STOP,3,cup,right", "STOP,4,cup,left"]
    events += ["START,5,cup,left", "STOP,6,,"]
    text = f"{BORIS_8},Time,Modifier #1,Modifier #2\n"
    text += "".join(f"o,player #1:a.mp4,0,60,child,hold,{event}\n" for event in events)
    assert [span[1:3] for span in spans(saved("a.csv", text))] == [(1, 4), (2, 3), (5, 6)]


@pytest.mark.parametrize(
    "variables", ["Status,Time", "Start,Stop", "Subject,Behavior", "File,Offset"]
)
def test_a_boris_variable_may_have_the_name_of_a_column(saved, variables):
    text = f"Observation id,Media file,FPS,{variables},Subject,Behavior,Behavior type,Time\n"
    text += "o,a.mp4,25,7,8,hen,peck,START,1\no,a.mp4,25,7,8,hen,peck,STOP,3\n"
    assert spans(saved("a.csv", text)) == [("a.mp4", 1, 3, "peck")]


def test_an_old_boris_export_that_omits_a_video_is_refused(saved, tmp_path):
    write_video(tmp_path / "b.mp4", noise(1, (16, 16)) * 25 * 10)
    text = "Observation id,Media file,Total length,FPS,Subject,Behavior,Start (s),Stop (s)\n"
    text += "o,b.mp4,{total},25,hen,peck,6,7\n"
    assert spans(saved("a.csv", text.format(total=9.96))) == [("b.mp4", 6, 7, "peck")]
    with pytest.raises(InputError, match=r"Total length is 15 s.*another file"):
        spans(saved("a.csv", text.format(total=15)))
    with pytest.raises(InputError, match="--column label=Subject has no effect"):
        spans(saved("a.csv", text.format(total=10)), columns={"label": "Subject"})


def test_a_boris_project_gives_the_states_of_its_video_observations(saved, caplog):
    events = [[101, "hen", "dig", "deep", "", 25], [102, "hen", "dig", "", ""]]
    events += [
        [103, "Hen", "dig", "deep ", ""],
        [104, "", "call", "", ""],
        [112, "hen", "dig", "", ""],
    ]
    project = {
        "behaviors_conf": {
            "0": {"code": "dig", "type": "State event"},
            "1": {"code": "call", "type": "Point event"},
        },
        "observations": {
            "pen": {
                "type": "MEDIA",
                "file": {"1": ["a.mp4", "b.mp4"], "2": ["side.mp4"]},
                "time offset": 100,
                "media_info": {"length": {"a.mp4": 10, "b.mp4": 20}},
                "events": events,
            },
            "field": {"type": "LIVE", "file": [], "events": events},
            "to do": {"type": "MEDIA", "file": {"1": ["c.mp4"]}, "events": []},
        },
    }
    expected = [("a.mp4", 1, 3, "dig"), ("a.mp4", 2, 10, "dig"), ("b.mp4", 0, 2, "dig")]
    assert spans(saved("a.boris", project)) == expected
    assert "1 observations that have no events" in caplog.text
    events.pop()
    with pytest.raises(InputError, match="observation pen at 102 s: 'dig' starts and never stops"):
        spans(saved("a.boris", project))


MEDIA_LINE = '"#file:///x/my%20clip.mp4 -- offset: 0, duration: 00:01:00.000 / 60.000 / 60000"\n\n'


@pytest.mark.parametrize(
    ("text", "video"),
    [
        ("arm||00:00:01.500|1.5|00:00:04.000|4.0|00:00:02.500|2.5|wave", "take"),
        ("arm|00:00:01.500|1.5|00:00:04.000|4.0|wave", "take"),
        ("arm|Ann|1.5|4.0|2.5|wave|b.eaf|C:\\b.eaf", "b"),
        ("arm|01|1500|4000|2500|wave", "take"),
        ("wave||1.5|4.0|2.5|", "take"),
        (MEDIA_LINE + "arm|1500|4000|wave", "/x/my clip.mp4"),
        ("Begin Time - msec|End Time - msec|action|leg|File\n1500|4000|wave||b.eaf", "b"),
        ("arm|FILE|END TIME - MSEC|BEGIN TIME - MSEC\nwave|b.eaf|4000|1500", "b"),
        ("Tier|Begin Time - ss.msec|End Time - ss.msec|Annotation\narm|1.5|4.0|wave", "take"),
    ],
)
def test_elans_tab_delimited_export_in_its_many_forms(saved, text, video):
    assert spans(saved("take.txt", text.replace("|", "\t"))) == [(video, 1.5, 4, "wave")]


def test_a_damaged_first_row_of_elans_export_is_not_taken_for_a_title(saved):
    text = "arm\t\tsoon\t2.0\t1.0\twave\nleg\t\t3.0\t4.0\t1.0\tkick\n"
    with pytest.raises(InputError, match="line 1: 'soon' is not a time"):
        spans(saved("a.txt", text))


@pytest.mark.parametrize(
    "text", ["Plik,Uwagi,Od,Do,Co\nclip,,1.5,2.5,wave", "clip,,10,20,wave", "clip,1,2.5,3,4.5,wave"]
)
def test_a_table_with_unknown_headings_is_not_taken_for_elans_export(saved, text):
    with pytest.raises(InputError, match="no column is named"):
        spans(saved("a.csv", text))


def test_elans_export_takes_tiers_and_leaves_offsets_to_the_eaf(saved):
    text = "arm\t\t1.0\t2.0\t1.0\twave\nleg\t\t3.0\t4.0\t1.0\tkick\n"
    assert spans(saved("a.txt", text), tiers=("leg",)) == [("a", 3, 4, "kick")]
    with pytest.raises(InputError, match=r"offset.*\.eaf"):
        spans(saved("a.txt", MEDIA_LINE.replace("offset: 0", "offset: 500") + text))


def test_elan_gives_actions_and_steps_in_the_videos_time(tmp_path):
    document, path = pympi.Eaf(), tmp_path / "a.eaf"
    document.add_linked_file("file:///x/a.wav", mimetype="audio/x-wav")
    document.add_linked_file("file:///x/my%20clip.mp4", mimetype="video/mp4", time_origin="500")
    document.add_linguistic_type("part", "Included_In")
    document.add_tier("work")
    document.add_tier("parts", "part", "work")
    document.add_tier("rest")
    document.add_annotation("work", 1000, 4000, "fit")
    document.add_annotation("parts", 1000, 2000, "pick")
    document.add_annotation("parts", 2000, 4000, "screw")
    document.add_annotation("rest", 5000, 6000, "")
    document.to_file(str(path))

    assert spans(path) == [
        ("/x/my clip.mp4", 1.5, 4.5, "fit"),
        ("/x/my clip.mp4", 5.5, 6.5, "rest"),
    ]
    steps = read_annotations(path).clips[0].intervals[0].steps
    assert [(step.label, step.end) for step in steps] == [("pick", 2.5), ("screw", 4.5)]
    assert [span[3] for span in spans(path, tiers=("parts",))] == ["pick", "screw"]


def test_the_real_elan_sample_agrees_with_pympi(data):
    document = pympi.Eaf(data / "labels/elan.eaf")
    tiers = map(document.get_annotation_data_for_tier, ["Person1 (Utterance)", "marker"])
    expected = [
        ("test.wav", start / 1000, end / 1000, text) for tier in tiers for start, end, text in tier
    ]
    assert spans(data / "labels/elan.eaf") == sorted(expected)


def test_label_studio_frames_are_inclusive_and_their_rate_is_never_guessed(saved, data):
    sample = spans(data / "labels/label-studio-annotation.json")
    assert [span[1:] for span in sample] == [(0, 0.4, "Car"), (0.16, 0.6, "croquet_ball")]

    value = {"ranges": [{"start": 25, "end": 48}], "timelinelabels": ["fall"]}
    video = {"video": "/data/upload/3/0a1b2c3d-my%20clip.mp4"}
    full = [{"data": video, "annotations": [{"result": [{"value": value}]}]}, {"data": video}]
    for tasks in (full, [{**video, "videoLabels": [value]}]):
        assert spans(saved("a.json", tasks), frame_rate=24) == [("my clip.mp4", 1, 2, "fall")]
        with pytest.raises(InputError, match="--label-fps"):
            spans(saved("a.json", tasks))


@pytest.mark.parametrize("second_task", [1, 2], ids=["two annotators", "imported twice"])
def test_label_studio_never_adds_up_two_accounts_of_a_video(saved, second_task):
    def row(task, video, start):
        value = {"ranges": [{"start": start, "end": 48}], "timelinelabels": ["fall"]}
        return {"id": task, "video": video, "annotation_id": start, "videoLabels": [value]}

    rows = [row(1, "a.mp4", 25), row(3, "b.mp4", 1), {"id": 4, "video": "b.mp4"}]
    expected = [("a.mp4", 1, 2, "fall"), ("b.mp4", 0, 2, "fall")]
    assert spans(saved("a.json", rows), frame_rate=24) == expected
    with pytest.raises(InputError, match=r"task 1.* a\.mp4 has 2 annotations; keep one"):
        spans(saved("a.json", [*rows, row(second_task, "a.mp4", 27)]), frame_rate=24)


def test_via_projects_and_both_exports(saved, data):
    first, *others = spans(data / "labels/via3-project.json")
    assert first == ("01NVb-003-072-2 echo cont.mp4", 354.04942, 359.17442, "4CV_NP")
    assert len(others) == 2

    attributes = {
        "1": {"aname": "what", "type": 3, "options": {"0": "fall"}},
        "2": {"aname": "who"},
    }
    whole = (
        f'# Notes, with "a quote\n# ATTRIBUTE = {json.dumps(attributes)}\n'
        "# CSV_HEADER = metadata_id,file_list,flags,"
        "temporal_coordinates,spatial_coordinates,metadata\n"
        '"1_a","[""a.mp4""]",0,"[1.5,3]","[]","{""1"":""0"",""2"":""Ann""}"\n'
        '"1_b","[""a.mp4""]",0,"[7]","[2,1,1,5,5]","{}"\n'
    )
    assert spans(saved("a.csv", whole), tiers=("what",)) == [("a.mp4", 1.5, 3, "fall")]
    with pytest.raises(InputError, match="line 4: the label could be 'what' or 'who'"):
        spans(saved("a.csv", whole))
    segments = (
        "# CSV_HEADER = metadata_id,file_list,"
        "temporal_segment_start,temporal_segment_end,metadata\n"
        '"1_a","[""a.mp4""]",1.5,3,"{""TEMPORAL-SEGMENTS"":""fall""}"\n'
    )
    assert spans(saved("a.csv", segments)) == [("a.mp4", 1.5, 3, "fall")]


@pytest.mark.parametrize("name", ["elan.eaf", "boris-aggregated.csv", "HighJump_test.txt"])
def test_what_labels_prints_reads_back_the_same(data, saved, name):
    printed = saved("native.csv", cli("labels", data / "labels" / name).stdout)
    assert read_annotations(printed).clips == read_annotations(data / "labels" / name).clips


def test_entities_are_never_expanded(saved, tmp_path):
    doctype = '<!DOCTYPE a [<!ENTITY x "expanded">]>'
    with pytest.raises(InputError, match="entities"):
        spans(saved("a.eaf", f"{doctype}<ANNOTATION_DOCUMENT>&x;</ANNOTATION_DOCUMENT>"))

    clean = workbook(tmp_path / "a.xlsx", a=[["video", "start", "end", "label"], ["v", 1, 2, "ZZ"]])
    with zipfile.ZipFile(clean) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        for name in source.namelist():
            part = source.read(name)
            copy.writestr(
                name, doctype.encode() + part.replace(b"ZZ", b"&x;") if b"ZZ" in part else part
            )
    with pytest.raises(InputError, match="cannot read"):
        spans(tmp_path / "b.xlsx")


def test_another_computers_paths_are_found_by_name_unless_two_match(saved, tmp_path):
    for name in ("one/a.mp4", "one/b.mp4", "two/b.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def found(video):
        path = saved("a.csv", f"video,start,end,label\n{video},1,2,x\n")
        return read_dataset(path).clips[0].path.relative_to(tmp_path).as_posix()

    assert found("C:\\Users\\me\\A.MP4") == "one/a.mp4"
    assert found("/Volumes/disk/two/b.mp4") == "two/b.mp4"
    with pytest.raises(InputError, match="could be"):
        found("/Volumes/disk/b.mp4")


def test_a_folder_of_files_is_one_set_with_one_spelling(saved, tmp_path):
    saved("a.csv", "video,start,end,label\na.mp4,1,2,fall\na.mp4,3,4,fall\n")
    saved("b.tsv", "video\tstart\tend\tlabel\nb.mp4\t1\t2\tFall\n")
    assert [span[3] for span in spans(tmp_path)] == ["fall"] * 3
