"""The files of the second look, which a model of people can do without."""

import logging
from functools import cache
from pathlib import Path

import numpy as np

from stream_svp.errors import SvpError
from stream_svp.networks import fetching
from stream_svp.networks.catalogue import SECOND_LOOK
from stream_svp.numeric import Floats

log = logging.getLogger(__name__)

EMBEDDINGS = Path(__file__).with_name("captions.npy")
WITHOUT = (
    "without the second look, `people` cannot tell on_floor or in_bed, nor find someone who keeps "
    "still, and `fallen` rings only for a fall that is followed by lying"
)


def fetch_networks() -> None:
    """All that a model of people runs. Only the lack of the pose networks is an error."""
    fetching.fetch()
    if not fetching.is_prepared(SECOND_LOOK):
        is_at_hand()


def is_at_hand() -> bool:
    """It tries once for each folder of networks, and warns if that fails."""
    return _loads_from(fetching.usual_folder())


def caption_embeddings() -> Floats:
    return np.asarray(np.load(EMBEDDINGS), np.float32)


@cache
def _loads_from(folder: Path) -> bool:
    try:
        fetching.load(SECOND_LOOK)
    except SvpError as error:
        log.warning("%s. Meanwhile, %s", error, WITHOUT)
        return False
    return True
