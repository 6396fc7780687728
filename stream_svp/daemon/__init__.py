"""The long-running service: a process for each camera, one outbox, one publisher.

`service` holds the parts together. A `supervisor` keeps one camera's `worker` alive, and they talk
through a `channel`.
"""
