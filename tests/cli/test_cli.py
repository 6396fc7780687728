import json
import re
import subprocess
import sys

import pytest

from support import assert_tiles, cli, json_lines
from svp_trainer.demo.scene import write_labels


def test_parse_prints_json_lines(model_path, model, clip):
    events = json_lines(cli("parse", model_path, clip).stdout)
    assert_tiles(events)
    assert all({"v", "type", "camera", "seq", "decided_at"} <= event.keys() for event in events)
    actions = [event for event in events if event["type"] == "action"]
    assert [(a["label"], a["model"]) for a in actions] == [("walk", model.id), ("fall", model.id)]


@pytest.mark.slow
def test_parsed_csv_scores_as_evaluate_does(model_path, clip, take, tmp_path):
    truth, predictions = tmp_path / "truth.csv", tmp_path / "predictions.csv"
    write_labels(truth, {clip.name: take.script.truth})
    predictions.write_text(cli("parse", model_path, clip, "--format", "csv").stdout)

    scored = json.loads(cli("score", truth, predictions, "--json").stdout)
    evaluated = cli("evaluate", model_path, truth, "--videos", clip.parent, "--json")

    assert scored["map"] == json.loads(evaluated.stdout)["map"]
    assert scored["f1"] == 1


def test_a_label_is_never_read_as_markup(tmp_path):
    (tmp_path / "a.csv").write_text("video,start,end,label\na.mp4,1,2,[/red]\n")
    assert "[/red]" in cli("score", tmp_path / "a.csv", tmp_path / "a.csv").stdout


def test_inspect_shows_labels_grammar_and_training(model_path):
    text = cli("inspect", model_path).stdout
    for fact in ("fall: 6 examples; noticed 6 of 6", "<fall/1> -> (", "foreground shape", "seed 0"):
        assert fact in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("parse {model} gone.mp4", "gone.mp4: no such file"),
        ("parse {clip} {clip}", "not a stream-svp model"),
        ("parse rtsp://me:hunter2@127.0.0.1/a {model}", "cannot read the model file"),
        ("parse 127.0.0.1/flv?user=me&password=hunter2 {model}", "password=..."),
        ("parse {model} {clip} --max-lag 0", "max_lag"),
        ("parse {model} ftp://me:hunter2@127.0.0.1/a", "must begin with rtsp"),
        ("parse {model} {clip} --sensitivity jump=1", "no label 'jump'"),
        ("train gone.csv -o m.svp", "gone.csv"),
        ("train gone.csv -o nowhere/m.svp", "does not exist"),
        (
            "run --model {model} --camera rtsp://me:hunter2@127.0.0.1/a?b=c --broker x",
            "NAME=SOURCE",
        ),
        ("run --model {model} --camera a={clip} --broker mqtt://me:hunter2/@127.0.0.1", "%2F"),
        ("run --model {model} --camera a={clip} --broker 127.0.0.1 --prefix a/#", "prefix"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(model_path, clip, arguments, message):
    result = cli(*(a.format(model=model_path, clip=clip) for a in arguments.split()), status=2)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert "hunter2" not in line


def output_and_imports(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "stream_svp", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_history_loads_none_of_the_parsers_libraries(tmp_path):
    (tmp_path / "history.sqlite").touch()
    output, imported = output_and_imports("history", "--state-dir", tmp_path)
    assert "nothing of that kind" in output
    assert not imported & {"numpy", "numba", "av", "cv2"}


def test_help_loads_no_heavy_library():
    output, imported = output_and_imports("--help")
    assert "crossval" in output
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "av", "scipy", "pydantic"}


@pytest.mark.long
@pytest.mark.slow
def test_the_demo_finds_its_actions_and_leaves_an_example(tmp_path):
    text = cli("demo", cwd=tmp_path).stdout
    assert "synthetic" in text
    assert re.search(r"Noticed 5 of 5 actions, with [01] false alert", text)
    assert "Found with good times: 5. Extra: 0." in text
    left = {path.name for path in (tmp_path / "svp-demo").iterdir()}
    assert {"labels.csv", "demo.svp", "take-1.mp4", "live.mp4"} <= left


def test_the_demo_overwrites_nobodys_files(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    assert "holds other files" in cli("demo", "--dir", tmp_path, status=2).stderr
