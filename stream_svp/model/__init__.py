"""The trained model, its file, and the migrations that keep older files opening."""

from stream_svp.model.bundle import LONGEST_LAG, PEOPLE, READY_MADE, Model
from stream_svp.model.training import LabelRecord, Training

__all__ = ["LONGEST_LAG", "PEOPLE", "READY_MADE", "LabelRecord", "Model", "Training"]
