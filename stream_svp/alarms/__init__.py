"""Rules over what a parser reports. No I/O and no clock, so a recording gives the same alarms.

A `witness` stands beside a parser, and turns its events into `sightings`: a moment about twice a
second, with all that has become sure since the last. `Alarms`, in `ringing`, tries each of the
`rules` on those, through the conditions in `lasting` and `conditions`.

The two halves share nothing else. So the daemon keeps `Alarms` in its main process, where it
outlives the camera's worker and can go on when no frame comes.
"""
