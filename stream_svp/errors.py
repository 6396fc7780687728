"""Failures that a user can act on. Their text is the whole report, and holds no secret."""


class SvpError(Exception):
    """Something failed while running."""


class InputError(SvpError, ValueError):
    """A file, setting or value is unusable as given."""


class SourceError(SvpError):
    """A camera could not be reached, or stopped sending."""
