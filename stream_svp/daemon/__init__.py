"""The long-running service: a worker for each camera, one outbox, one publisher."""
