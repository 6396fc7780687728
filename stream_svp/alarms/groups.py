"""Several views as one, for a rule such as "no movement anywhere in the flat".

Their moments are joined, so the rules are those of a single view. A group's time passes by the
caller's clock, whether or not its cameras can see: a dead camera must not silence the rule.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from stream_svp.alarms.sightings import Moment


def joined(moments: Sequence[Moment], time: float, seconds: float) -> Moment:
    """All that these moments have told in the `seconds` up to `time`, of whichever view.

    Two views may give two people one number. That does no harm, as a group's rules ask for anyone.
    """
    spans = [
        span._replace(start=span.start + ahead, end=span.end + ahead)
        for moment in moments
        for ahead in [time - moment.time]  # a camera's times may be off the caller's clock
        for span in moment.spans
    ]
    maps = [moment.moved for moment in moments if moment.moved is not None]
    return Moment(
        time,
        seconds,
        live=True,
        boxes={actor: box for moment in moments for actor, box in moment.boxes.items()},
        spans=sorted(spans, key=lambda span: span.end),
        open_actions=[action for moment in moments for action in moment.open_actions],
        likely=[action for moment in moments for action in moment.likely],
        moved=reduce(np.maximum, maps) if maps else None,
    )
