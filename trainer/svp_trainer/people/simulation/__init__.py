"""Made-up people in made-up rooms: all that the ready-made model is trained on.

`postures` and `performance` move a jointed body, `life` decides what it does, `stage` films it, and
`pose_errors` and `look_errors` stand in for the networks. `episodes` passes the result through the
same tracker and description as a real camera's frames.
"""
