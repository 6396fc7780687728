"""The trained model, its file, and the migrations that keep older files opening."""

from stream_svp.model.bundle import LONGEST_LAG, Model
from stream_svp.model.training import LabelRecord, Training

__all__ = ["LONGEST_LAG", "LabelRecord", "Model", "Training"]
