"""Video that is saved as it came, with the labels that the model or a person gave it.

`packets` holds a camera's latest video. The `clipper` chooses what to save of it, and the thread of
the `writer` puts that in the `folder`. `feedback` is what a user says was wrong or missed. `record`
saves a whole source, and `coding` writes any clip's file.
"""
