"""Serving a page and guarding it, for the studio."""

from stream_svp.web.pages import (
    PAGE,
    add_headers,
    add_page,
    is_loopback,
    refuse_foreigners,
    split_address,
)

__all__ = ["PAGE", "add_headers", "add_page", "is_loopback", "refuse_foreigners", "split_address"]
