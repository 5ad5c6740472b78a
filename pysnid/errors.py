"""The one error that a user is meant to see."""

from os import PathLike


class UserError(Exception):
    """Bad input or a bad request. The message gives the cause and, if there is one, the remedy."""

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = "" if path is None else f"{path}: " if line is None else f"{path}:{line}: "
        super().__init__(place + message)
