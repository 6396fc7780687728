"""Sending a message as the daemon does, for the studio's test of a phone."""

from stream_svp.delivery.notifications.recipients import Message
from stream_svp.delivery.notifications.sending import send

__all__ = ["Message", "send"]
