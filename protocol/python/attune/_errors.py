class Error(Exception):
    """An address, a key or a message cannot be used."""


class Refused(Error):
    """The host said no, to a command or to a key."""
