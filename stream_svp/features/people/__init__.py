"""Who is in view: finding people, following them, and describing each one.

`foreground` finds what differs from the empty scene, and `pose` finds body points in the `crops`
that `search` chooses. `following`, `sharing` and `tracker` join those into one track for each
person, and leave out the `restless` places. Now and then `siglip` takes a *second look*, which
tells the floor from a bed and finds those who keep still; `looking`, `findings` and `sweep` say
when and where. `description` turns a track into observations, and the parser then gives each actor
a parse of their own.

Places and lengths are in *heights* of the view: y runs from 0 to 1, and x to its aspect ratio.
"""
