"""Frames in, one vector a step out, using only the past.

Two stages. An `Observer` measures what needs no training, so the trainer can cache it. An
encoder, fitted to the training clips, turns each observation into what the LDL model reads.
"""
