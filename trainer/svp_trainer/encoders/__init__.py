"""Examples in, a fitted encoder out."""
