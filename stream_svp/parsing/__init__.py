"""Tick vectors in, a finalised parse out. Positions here are tick numbers, never seconds."""
