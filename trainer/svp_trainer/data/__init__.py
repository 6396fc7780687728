"""Labelled intervals and recordings in, cached examples out; also folds and checks."""
