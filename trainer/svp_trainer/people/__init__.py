"""Models that follow people: the ready-made one, and those that users make from it."""
