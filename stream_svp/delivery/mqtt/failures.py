"""The ways in which a broker says no."""

_LOGIN_REFUSED = (0x86, 0x87)  # a bad user name or password; not authorised


class BrokerError(Exception):
    """There is no connection, or there is no longer."""


class HungUpError(BrokerError):
    """The broker closed the connection, which in MQTT 3.1.1 is its only way to refuse a message."""


class ConnectRefusedError(BrokerError):
    def __init__(self, text: str, code: int) -> None:
        super().__init__(text)
        self.code = code

    @property
    def is_login(self) -> bool:
        return self.code in _LOGIN_REFUSED


class RefusedError(Exception):
    """The broker does not take this message or subscription, but the connection goes on."""


class UnsendableError(RefusedError):
    """The fault lies in this one message, so another on the same topic may pass."""
