"""The parts of a model, which the trainer fits, and the search that tries them."""

from stream_svp.encoders import Encoder, Rows, RowStream
from stream_svp.encoders.inputs import Inputs, Trends, reduced
from stream_svp.encoders.layers import Affine, Scaling
from stream_svp.encoders.temporal import TAPS, Convolution, TemporalEncoder, compressed
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.paper.chi_squared import ChiSquaredHead, chi_squared_map
from stream_svp.paper.encoders import ScaledEncoder, WordEncoder
from stream_svp.paper.running_mean import RunningMean
from stream_svp.paper.stip import StipFeatures
from stream_svp.parsing.alerts import Alert, Confirmation
from stream_svp.parsing.evidence import Calibration, Evidence
from stream_svp.parsing.grammar import (
    BACKGROUND,
    START,
    Cycle,
    Durations,
    Grammar,
    Production,
    Role,
    Unit,
)
from stream_svp.parsing.track import Objective, Track, Tuning, WeightedSum
from stream_svp.parsing.track_parser import TrackParser
from stream_svp.scoring import Head, Tables
from stream_svp.scoring.pooled import PooledHead
from stream_svp.scoring.windows import AFTER, BEFORE, INSIDE

__all__ = [
    "AFTER",
    "BACKGROUND",
    "BEFORE",
    "INSIDE",
    "START",
    "TAPS",
    "Affine",
    "Alert",
    "Calibration",
    "ChiSquaredHead",
    "Confirmation",
    "Convolution",
    "Cycle",
    "Durations",
    "Encoder",
    "Evidence",
    "Grammar",
    "Head",
    "Inputs",
    "Objective",
    "PooledHead",
    "Production",
    "Role",
    "RowStream",
    "Rows",
    "RunningMean",
    "ScaledEncoder",
    "Scaling",
    "StipFeatures",
    "Tables",
    "TemporalEncoder",
    "Track",
    "TrackParser",
    "Trends",
    "Tuning",
    "Unit",
    "Vocabulary",
    "WeightedSum",
    "WordEncoder",
    "chi_squared_map",
    "compressed",
    "reduced",
]
