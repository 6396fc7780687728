"""Say so when the truth and the detections name their actions differently."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from stream_svp.errors import InputError
from svp_trainer.annotations import Clip
from svp_trainer.annotations.records import MAX_LABELS, name_key

log = logging.getLogger(__name__)

_MOST_LISTED = 8


def labels_of(clips: Iterable[Clip]) -> list[str]:
    return sorted({interval.label for clip in clips for interval in clip.intervals})


def check_labels(
    true_labels: Sequence[str], truth_name: str, detected_labels: Sequence[str], detector_name: str
) -> None:
    """Refuse two sides with no label in common, and warn of a label that only one side has.

    A side with no label at all is no mismatch: ordinary footage is how false alerts are measured.
    """
    true = {name_key(label): label for label in true_labels}
    detected = {name_key(label): label for label in detected_labels}
    only_true = {key: label for key, label in true.items() if key not in detected}
    only_detected = {key: label for key, label in detected.items() if key not in true}
    if not (true and detected and (only_true or only_detected)):
        return

    renames = [f"{old!r} to {new!r}" for old, new in _likely_pairs(only_true, only_detected)]
    if renames:
        advice = f"If they mean the same, rename {_listed(renames)} in {truth_name}"
    elif only_true and only_detected:
        advice = f"If two of these mean the same action, rename it in {truth_name}"
    elif only_detected:
        advice = f"If such actions do happen in this footage, label them in {truth_name}"
    else:
        advice = f"To score only the other labels, take those rows out of {truth_name}"

    if len(only_true) == len(true):
        raise InputError(
            f"no label matches, so nothing can be scored: {truth_name} has {_quoted(only_true)}, "
            f"but {detector_name} has {_quoted(only_detected)}. {advice}"
        )
    sides = []
    if only_true:
        sides.append(f"only {truth_name} has {_quoted(only_true)} (always missed)")
    if only_detected:
        sides.append(f"only {detector_name} has {_quoted(only_detected)} (always a false alert)")
    log.warning("some labels do not match: %s. %s", ", and ".join(sides), advice)


def _likely_pairs(true: dict[str, str], detected: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Both map name keys to labels. A pair is two labels that are each other's closest."""
    true_keys, detected_keys = list(true)[:MAX_LABELS], list(detected)[:MAX_LABELS]
    for key in true_keys:
        for closest in get_close_matches(key, detected_keys, 1):
            if get_close_matches(closest, true_keys, 1) == [key]:
                yield true[key], detected[closest]


def _quoted(labels: dict[str, str]) -> str:
    return _listed([repr(label) for label in sorted(labels.values())])


def _listed(items: Sequence[str]) -> str:
    unlisted = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {unlisted} more" if unlisted > 0 else "")
