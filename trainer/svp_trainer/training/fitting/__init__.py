"""Encoded examples in, a fitted track out."""
