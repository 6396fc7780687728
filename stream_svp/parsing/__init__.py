"""Step vectors in, a finalised parse out. Positions here are step numbers, never seconds."""
