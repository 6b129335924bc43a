"""The one exception that the library raises for a problem that a user can fix."""


class HpccostError(Exception):
    """The work could not be done. The message names the cause and the fix."""
