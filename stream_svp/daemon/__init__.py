"""The long-running service: a process for each camera, one outbox, one publisher.

In the main process, `service` holds the parts together, by a `plan`. A `supervisor` keeps one
camera's `process` alive, and they talk through a `channel`. There, the `worker` runs a `camera`.
"""
