"""Time budgets, bouts and cycle times, from events or from labels.

`read_timelines` reads the files once. `tabulate` makes the tables from its result, for any bins,
and `ethogram` and `cycle_chart`, in modules of those names, draw it.
"""

from svp_trainer.summary.bins import Bins
from svp_trainer.summary.from_events import timelines_of_events
from svp_trainer.summary.from_labels import timelines_of_clips
from svp_trainer.summary.inputs import read_timelines
from svp_trainer.summary.rows import Summary
from svp_trainer.summary.tables import tabulate
from svp_trainer.summary.timeline import Timeline

__all__ = [
    "Bins",
    "Summary",
    "Timeline",
    "read_timelines",
    "tabulate",
    "timelines_of_clips",
    "timelines_of_events",
]
