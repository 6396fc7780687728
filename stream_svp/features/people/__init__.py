"""Who is in view: finding people, following them, and describing each one.

`foreground` finds what differs from the empty scene, and `pose` finds body points in the `crops`
that `search` and `sweep` choose. `following`, `sharing` and `tracker` join those into one track for
each person, and `description` turns a track into observations. The parser then gives each actor a
parse of their own.

Places and lengths are in *heights* of the view: y runs from 0 to 1, and x to its aspect ratio.
"""
