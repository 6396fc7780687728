import json
import os
import shutil
from contextlib import closing

import pytest

from cameras import noise
from stream_svp import SvpError
from stream_svp.clips.coding import Coding
from stream_svp.clips.feedback import Wrong, mark_wrong
from stream_svp.clips.folder import ClipFolder, Label, Reported, note_path
from stream_svp.settings.schema import ClipSettings
from stream_svp.sources import Source
from stream_svp.sources.stream import Stream
from support import cli, refusal
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.demo.scene import write_video


@pytest.mark.parametrize(
    "ending", [".xlsx", ".XLSX", ".ods", ".csv.xlsx", " corrected.xlsx", " (1).csv"]
)
def test_a_clip_whose_labels_were_saved_under_another_name_outlasts_the_quota(tmp_path, ending):
    source, clips = tmp_path / "source.mp4", tmp_path / "clips"
    write_video(source, noise(25))
    quota_mb = 2.9 * source.stat().st_size / 1e6
    folder = ClipFolder(ClipSettings(folder=clips, quota_mb=quota_mb), "door")
    with closing(Stream(Source(str(source)))) as stream:
        retime = stream.retimer()
        packets = [retime(packet, 0) for packet in stream.packets() if packet.size]
        for day in range(4):
            time = 1.8e9 + day * 86400
            folder.add(
                folder.new_name(time, ".mp4"),
                time,
                Coding(stream),
                packets,
                [Label(0, 1, "fall", "")],
            )
            if day == 0:
                (first,) = clips.glob("*.mp4")
                (clips / f"{first.stem}{ending}").touch()

    assert first.exists()
    assert len(list(clips.glob("*.mp4"))) == 2


@pytest.fixture
def add(tmp_path):
    """Save a clip of one fall on some day, in a folder with room for three."""
    write_video(tmp_path / "source.mp4", noise(25))
    quota_mb = 3.9 * (tmp_path / "source.mp4").stat().st_size / 1e6
    settings = ClipSettings(folder=tmp_path / "clips", quota_mb=quota_mb)
    with closing(Stream(Source(str(tmp_path / "source.mp4")))) as stream:
        retime = stream.retimer()
        packets = [retime(packet, 0) for packet in stream.packets() if packet.size]

        def add(day, place, fall="f", about="f"):
            time, labels = 1.8e9 + day * 86400, [Label(0.0, 1.0, "fall", "left", fall)]
            reported = [Reported(about, "action", "fall", "left", time, (about,))]
            name = add.folder.new_name(time, ".mp4")
            return add.folder.add(name, time, Coding(stream), packets, labels, reported, place)

        add.folder = ClipFolder(settings, "door", ["left", "right"])
        yield add


def test_recent_clips_go_first_and_push_out_no_kept_one(add):
    kept, old, new = add(0, "kept"), add(1, "recent"), add(2, "recent")
    add(3, "kept")
    assert (kept.exists(), old.exists(), new.exists()) == (True, False, True)
    add.folder.expire(1.8e9 + 3.1 * 86400)
    assert (kept.exists(), [*new.parent.iterdir()]) == (True, [])
    add(4, "kept")
    with pytest.raises(SvpError, match="kept clips fill"):
        add(5, "recent")


def test_a_wrong_action_leaves_every_clips_labels_but_those_that_a_person_edited(add):
    its_own, neighbour, edited = (
        add(0, "recent"),
        add(1, "kept", about="g"),
        add(2, "kept", about="h"),
    )
    edited.with_suffix(".csv").write_text("mine")
    wrong = mark_wrong(add.folder, "door", Wrong("door.left", "f", "action"), now=0)

    promoted = its_own.parents[1] / its_own.name
    assert (wrong.id, its_own.exists()) == ("f", False)
    for clip, confirmed in ((promoted, "yes"), (neighbour, "no")):
        rows = clip.with_suffix(".csv").read_text("utf-8-sig").splitlines()
        assert rows[1:] == [f"{clip.name},,,,{side},{confirmed}" for side in ("left", "right")]
    assert edited.with_suffix(".csv").read_text() == "mine"
    add(3, "kept")
    assert (promoted.exists(), neighbour.exists()) == (True, False)


def test_the_last_fall_is_the_latest_and_never_one_of_long_ago(add):
    add(0, "kept", "a", "a"), add(0.5, "recent", "b", "b")
    request = Wrong("door.left", "fall", "action")
    assert mark_wrong(add.folder, "door", request, now=1.8e9 + 9 * 86400) is None
    assert mark_wrong(add.folder, "door", request, now=1.8e9 + 0.6 * 86400).id == "b"


def test_a_missed_action_is_added_to_the_clips_that_show_it(add):
    shows_it, other = add(0, "kept"), add(1, "kept")
    add.folder.mark_missed(Label(1.8e9 + 0.5, 1.8e9 + 9, "sit", "right"), mistaken=["f"])
    rows = shows_it.with_suffix(".csv").read_text("utf-8-sig").splitlines()
    assert [row.partition(",")[2] for row in rows[1:]] == ["0.5,0.96,sit,right,no", ",,,left,no"]
    assert "sit" not in other.with_suffix(".csv").read_text()


def test_misses_leave_half_of_the_quota_to_other_clips(add):
    missed = add(0, "missed")
    with pytest.raises(SvpError, match="half of the quota"):
        add(1, "missed")
    kept = [add(day, "kept") for day in (2, 3, 4)]
    assert [clip.exists() for clip in (missed, *kept)] == [True, False, True, True]


def learned_from(folder):
    reading = Reading(keep_going=True)
    reading.use_recordings(None)
    return {clip.video for clip in read_annotations(folder, reading).clips}, reading.doubts


@pytest.mark.parametrize("with_hidden_files", [True, False])
def test_training_takes_only_what_a_person_confirmed_however_it_was_copied(
    add, tmp_path, with_hidden_files
):
    guess, watched, edited = add(0, "kept"), add(1, "kept"), add(2, "kept")
    assert "no confirmed labels: left out 3" in refusal("train", guess.parent, "-o", tmp_path / "m")
    cli("confirm", watched)
    table = edited.with_suffix(".csv")
    table.write_bytes(table.read_bytes().replace(b"fall,left,no", b"sit,left,yes"))

    ignore = None if with_hidden_files else shutil.ignore_patterns(".*")
    copy = shutil.copytree(guess.parent, tmp_path / "copy", False, ignore, shutil.copy)
    videos, (doubt,) = learned_from(copy)
    assert videos == {watched.name, edited.name}
    assert "left out 1 of the daemon's clips" in doubt
    cli("confirm", copy / guess.name)
    assert learned_from(copy) == ({guess.name, *videos}, [])


def test_a_copy_of_the_folder_loses_only_its_guesses_to_the_quota(add):
    edited, guess = add(0, "kept"), add(1, "kept")
    table = edited.with_suffix(".csv")
    table.write_bytes(table.read_bytes().replace(b"fall", b"sit"))
    for age, path in enumerate(sorted(guess.parent.iterdir(), reverse=True)):
        os.utime(path, (1.7e9 - age,) * 2)
    add(2, "kept"), add(3, "kept")
    assert (edited.exists(), guess.exists()) == (True, False)
    assert edited.name in learned_from(edited.parent)[0]


def test_clips_of_0_2_0_stay_corrected_or_not(add):
    clips = add(0, "kept"), add(1, "kept")
    for clip, later in zip(clips, (0, 2), strict=True):
        note = json.loads(note_path(clip).read_text())
        del note["confirmed"]
        note_path(clip).write_text(
            json.dumps(note | {"written": (int(note["start"]) + later) * 10**9})
        )
        rows = (
            f"video,start,end,label,region\n{clip.name},0.0,1.0,fall,left\n{clip.name},,,,right\n"
        )
        clip.with_suffix(".csv").write_text(rows, "utf-8-sig")
    assert learned_from(clips[0].parent)[0] == {clips[1].name}


def test_a_recent_clip_that_is_confirmed_is_kept(add):
    clip = add(0, "recent")
    cli("confirm", clip)
    assert learned_from(clip.parents[1]) == ({clip.name}, [])
    assert "not a clip that the daemon saved" in refusal("confirm", clip)
