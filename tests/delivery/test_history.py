import csv
import io
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_svp import InputError
from stream_svp.cli import _build_app
from stream_svp.clock import SYSTEM
from stream_svp.delivery import history
from stream_svp.delivery.history import History, Query, Row
from stream_svp.delivery.history_csv import write_csv
from stream_svp.delivery.recovery import Losses
from stream_svp.settings.dates import read_date
from support import refusal

DAY, BERLIN = 86400, ZoneInfo("Europe/Berlin")
EVERYTHING = Query(kinds=("alarm", "action", "gap"))


def row(kind, start, seconds=10, camera="hall", **fields):
    return Row(kind, camera, "x", start, start + seconds, seconds, str(start))._replace(**fields)


def rows_in(folder, query=EVERYTHING):
    return list(history.read(folder, query))


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


@pytest.fixture
def losses():
    return Losses()


@pytest.fixture
def store(tmp_path, losses):
    with closing(History(tmp_path, losses, SYSTEM)) as opened:
        yield opened


def test_rows_are_kept_for_90_days_and_an_open_one_for_as_long_as_it_lasts(store, tmp_path):
    old, kept = time.time() - 90.1 * DAY, time.time() - 89.9 * DAY
    store.add([row(kind, start) for kind in ("action", "gap") for start in (old, kept)])
    store.write_alarms([row("alarm", old), row("alarm", old - 1, end=None), row("alarm", kept)])
    store.keep_up()
    assert [found.start for found in rows_in(tmp_path)] == [old - 1, kept, kept, kept]


def test_past_its_size_the_oldest_actions_go_and_alarms_stay(store, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 100_000)
    monkeypatch.setattr(history, "_TRIM_ROWS", 100)
    start = time.time() - DAY
    store.write_alarms([row("alarm", start - 1)])
    store.add([row("action", start + n) for n in range(5000)])
    for _ in range(60):
        store.keep_up()
    alarm, *actions = rows_in(tmp_path)
    assert alarm.kind == "alarm"
    assert 500 < len(actions) < 2500
    assert [action.start for action in actions] == [start + n for n in range(5000)][-len(actions) :]


def test_a_reader_and_the_daemon_do_not_hold_each_other_up(store, tmp_path):
    store.add([row("action", n) for n in range(500)])
    reading = history.read(tmp_path, EVERYTHING)
    next(reading)
    assert store.write_alarms([row("alarm", 1000)])
    assert len(list(reading)) == 499


def test_a_damaged_or_deleted_file_is_replaced(store, tmp_path, losses):
    (tmp_path / history.FILE).write_bytes(b"garbage" * 1000)
    store.add([row("gap", 1)])
    assert "the history was damaged" in losses.notices[0]
    assert len(rows_in(tmp_path)) == 1
    (tmp_path / history.FILE).unlink()
    store.add([row("gap", 2)])
    assert [found.start for found in rows_in(tmp_path)] == [2]


def test_it_leaves_the_last_of_the_disk_to_the_outbox_and_catches_up(store, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**7))
        store.add([row("gap", time.time())])
        assert not store.write_alarms([row("alarm", 1)])
        assert "nearly full" in store.problems[0]
    store.keep_up()
    assert (len(rows_in(tmp_path)), store.problems) == (1, [])


def test_a_full_disk_is_one_problem_until_what_it_refused_is_written(store, tmp_path, caplog):
    alarms = [row("alarm", time.time(), note="long " * 1000)]
    store.keep_up()
    store._sql.execute("PRAGMA max_page_count = 1")  # which is taken as the present size
    for _ in range(3):
        assert not store.write_alarms(alarms)
        store.keep_up()
        assert "disk is full" in store.problems[0]
    assert len(caplog.records) == 1
    store._sql.execute("PRAGMA max_page_count = 1000")
    store.keep_up()
    assert (rows_in(tmp_path), store.problems) == (alarms, [])


def test_a_newer_release_s_file_is_left_alone(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / history.FILE)) as sql:
        sql.execute("PRAGMA user_version = 2")
    store.add([row("gap", 1)])
    assert "newer stream-svp" in store.problems[0]


@given(st.text(st.sampled_from('=+-@;,\t\r\n "a1'), max_size=8), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(text, separator):
    file = io.StringIO(newline="")
    write_csv([row("alarm", 0, camera=text, note=text, told=(text, text))], file)
    file.seek(0)
    cells = [cell for line in csv.reader(file, delimiter=separator) for cell in line]
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    "text",
    ["2027-03-28", " 2027/3/28", "28.3.2027", "28 Mar 2027", "MARCH 28, 2027", "20270328"],
)
def test_a_day_lasts_from_midnight_to_midnight_even_when_the_clocks_change(text):
    assert read_date(text, BERLIN) == at("2027-03-28")
    assert read_date(text, BERLIN, is_end=True) == at("2027-03-28") + 23 * 3600


@pytest.mark.parametrize(
    "text", ["2027-03-01 21:30", "2027-03-01t21:30:00", "1.3.2027 9:30 PM", "2027-03-01T20:30Z"]
)
def test_a_date_may_have_a_time(text):
    assert read_date(text, BERLIN, is_end=True) == at("2027-03-01 21:30")


@pytest.mark.parametrize("text", ["01/02/2027", "2027-02-30", "", "9" * 30 + "d", "soon"])
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(InputError, match="write 2026-03-31"):
        read_date(text)


def test_the_command_chooses_by_date_and_camera_and_needs_no_secret(store, tmp_path, capsys):
    config = tmp_path / "svp.toml"
    config.write_text(
        'state_dir = "."\ndefaults = { time_zone = "Europe/Berlin", password = { env = "NO" } }\n'
        "[cameras.hall]\n[cameras.ward]\nregions.left = [0, 0, 0.5, 1]\n"
    )
    night = at("2027-03-01 23:55")
    answer = {"rang_at": night + 20, "answered_at": night + 50, "answered_by": "Ann\x1b[2J"}
    fall = row("alarm", night, 600, "ward.left", name="fallen", outcome="ended", **answer)
    store.write_alarms([fall._replace(told=("son",)), row("alarm", night + 2 * DAY, camera="old")])
    store.add([row("gap", night + 400, name="frozen")])

    def lines(*options):
        _build_app()(["history", str(config), *options], standalone_mode=False)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]]

    shown = "2027-03-01 23:55:00 ward.left fallen 10 min ended son Ann?[2J, in 30 s"
    assert lines("--to", "2027-03-01") == lines("--camera", "ward") == [shown]
    assert lines("--from", "2.3.2027", "--to", "2.3.2027", "--all") == [
        shown,
        "2027-03-02 00:01:40 hall gap: frozen 10 s",
    ]
    assert len(lines("--camera", "old")) == 1
    assert "2027-03-01 23:55:00+01:00" in lines("--format", "CSV")[0]
    assert "there is no camera 'hal', only hall" in refusal("history", config, "--camera", "hal")
    assert "there is no history in" in refusal("history", config, "--state-dir", tmp_path / "no")
