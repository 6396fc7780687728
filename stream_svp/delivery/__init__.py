"""The outbox, and all else that must survive a crash. Start at `outbox`."""
