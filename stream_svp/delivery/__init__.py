"""What must survive a crash: events until they are delivered, and what is needed to carry on.

`outbox` is the way in. It keeps everything in one `database`, in the `state_dir`. If that file is
old, damaged or deleted, `recovery` writes a new one from what SQLite can read of it.
"""
