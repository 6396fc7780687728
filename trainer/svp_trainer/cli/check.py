from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from stream_svp.errors import InputError
from svp_trainer.cli.options import DataOptions, Labels, with_groups


@with_groups
def check(
    labels: Labels,
    data: DataOptions,
    sheets: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Draw a contact sheet of each label."),
    ] = None,
) -> None:
    """Find every problem in a training set."""
    from stream_svp.cli.terminal import new_console, new_table, printable
    from svp_trainer.annotations import Clip, read_annotations
    from svp_trainer.cli.progress import terminal_runner
    from svp_trainer.data.checking import by_label, check_labels, check_videos
    from svp_trainer.data.contact_sheets import draw_sheets
    from svp_trainer.data.dataset import Dataset, check_rate_is_needed, has_pictures, locate

    reading, views = data.reading(keep_going=True), data.views()
    reading.use_recordings(data.rate)
    clips: tuple[Clip, ...] = ()
    seconds, dataset = 0.0, Dataset([])
    try:
        clips = read_annotations(labels, reading).clips
        check_labels(clips, reading)
        located = Dataset(locate(clips, reading, views), data.rate, views)
        with terminal_runner() as runner:
            dataset, seconds = check_videos(located, reading, runner)
        check_rate_is_needed(located.clips, data.rate, reading)
        if sheets and dataset.clips and not any(map(has_pictures, dataset.clips)):
            raise InputError(
                "--sheets has no effect, because arrays and poses have no pictures; leave it out"
            )
    except InputError as error:
        reading.faults.append(str(error))

    for kind, texts in (("error", reading.faults), ("warning", reading.doubts)):
        for text in texts:
            print(f"{kind}: {printable(text)}")
    table = new_table(
        "label", numeric=["examples", "videos", "shortest", "median", "longest", "total"]
    )
    for label, examples in by_label(clips).items():
        lengths = [interval.duration for _, interval in examples]
        times = (f"{statistic(lengths):.1f} s" for statistic in (min, median, max, sum))
        video_count = len({id(clip) for clip, _ in examples})
        table.add_row(label, str(len(lengths)), str(video_count), *times)
    if table.row_count:
        new_console().print(table)
    print(f"{len(dataset.clips)} usable videos, {seconds / 60:.1f} minutes in all.")
    if sheets:
        with terminal_runner() as runner:
            for path in draw_sheets(dataset, sheets, runner):
                print(f"Drew {path}")
    print(f"Errors: {len(reading.faults)}. Warnings: {len(reading.doubts)}.")
    if reading.faults:
        raise typer.Exit(2)
