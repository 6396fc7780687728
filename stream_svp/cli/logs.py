"""Logs go to stderr, leaving stdout for data."""

import logging


def configure(timestamps: bool = False) -> None:
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    logging.basicConfig(level=logging.WARNING, format=layout, force=True)
    for package in ("stream_svp", "svp_trainer"):
        logging.getLogger(package).setLevel(logging.INFO)
    # aiomqtt logs the faults that it also raises, and those are reported once, in our words.
    logging.getLogger("mqtt").setLevel(logging.CRITICAL)
