"""Tell the camera's own motion from motion in the scene.

`landmarks` finds how one picture lies in another, `tracker` follows that over time and decides
whether the camera has moved, and `steadier` takes small motion back out of the pictures.
"""
