"""Frames to observations, and what the simulator needs to stand in for a camera and a network."""

from stream_svp.alarms.motion import StirMeter
from stream_svp.alarms.sightings import COLUMNS, ROWS
from stream_svp.features import Features
from stream_svp.features.animals import MAX_NAMED, PoseFeatures, are_identities, parts_difference
from stream_svp.features.animals.bodies import MAX_KEY_PARTS, Points, Skeleton, fit
from stream_svp.features.appearance import MAX_BYTES, Appearance
from stream_svp.features.change import COARSE
from stream_svp.features.familiarity import Profile, sizes
from stream_svp.features.observations import (
    END,
    START,
    ActorTicks,
    Blind,
    Left,
    Measured,
    Observations,
    Watched,
)
from stream_svp.features.observer import Observer
from stream_svp.features.people.body import (
    ANKLES,
    ELBOWS,
    HEAD,
    HIPS,
    KNEES,
    POINTS,
    SHOULDERS,
    WRISTS,
    Body,
    Square,
)
from stream_svp.features.people.captions import CAPTIONS, TEMPLATES
from stream_svp.features.people.description import (
    HAS_SILHOUETTE,
    SECOND_LOOKS,
    is_settled,
    placing_in,
    with_body_lost,
    without_body,
)
from stream_svp.features.people.extractor import TICK_SECONDS, PeopleExtractor, PeopleFeatures
from stream_svp.features.people.findings import BED, FLOOR, UP, Look, overlap
from stream_svp.features.resampling import check_rate
from stream_svp.features.scene import SceneFeatures
from stream_svp.features.scene.shape import FOREGROUND_MASS, MOVED_MASS
from stream_svp.features.signal import NO_SIGNAL, SignalLimits, mean_size
from stream_svp.features.steadying.steadier import BLANK, MOVED
from stream_svp.features.vectors import VectorFeatures
from stream_svp.features.view import View
from stream_svp.networks import fetching
from stream_svp.networks.catalogue import SECOND_LOOK, SIGLIP
from stream_svp.networks.second_look import EMBEDDINGS, fetch_networks

__all__ = [
    "ANKLES",
    "BED",
    "BLANK",
    "CAPTIONS",
    "COARSE",
    "COLUMNS",
    "ELBOWS",
    "EMBEDDINGS",
    "END",
    "FLOOR",
    "FOREGROUND_MASS",
    "HAS_SILHOUETTE",
    "HEAD",
    "HIPS",
    "KNEES",
    "MAX_BYTES",
    "MAX_KEY_PARTS",
    "MAX_NAMED",
    "MOVED",
    "MOVED_MASS",
    "NO_SIGNAL",
    "POINTS",
    "ROWS",
    "SECOND_LOOK",
    "SECOND_LOOKS",
    "SHOULDERS",
    "SIGLIP",
    "START",
    "TEMPLATES",
    "TICK_SECONDS",
    "UP",
    "WRISTS",
    "ActorTicks",
    "Appearance",
    "Blind",
    "Body",
    "Features",
    "Left",
    "Look",
    "Measured",
    "Observations",
    "Observer",
    "PeopleExtractor",
    "PeopleFeatures",
    "Points",
    "PoseFeatures",
    "Profile",
    "SceneFeatures",
    "SignalLimits",
    "Skeleton",
    "Square",
    "StirMeter",
    "VectorFeatures",
    "View",
    "Watched",
    "are_identities",
    "check_rate",
    "fetch_networks",
    "fetching",
    "fit",
    "is_settled",
    "mean_size",
    "overlap",
    "parts_difference",
    "placing_in",
    "sizes",
    "with_body_lost",
    "without_body",
]
