"""Rules over what a parser reports. No I/O and no clock, so a recording gives the same alarms.

A `MomentMaker`, in `moments`, turns a parser's events into `sightings`: a moment about twice a
second, with all that has become sure since the last. `Alarms`, in `state`, tries each of the
`rules` on those, through the conditions in `timers` and `conditions`. `stays` tells from the same
moments who is in which zone, and `groups` joins the moments of several views.

The two halves share nothing else. So the daemon keeps `Alarms` in its main process, where it
outlives the camera's worker and can go on when no frame comes.
"""

DEFAULT_ALARMS = ("fallen", "camera_down")
"""Here, so that `history` can read a configuration without loading the parser's libraries."""
