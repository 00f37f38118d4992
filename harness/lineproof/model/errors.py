"""The one exception that users meet."""

from __future__ import annotations

from lineproof.model.findings import Location


class LineproofError(Exception):
    """The job could not be done, for a reason that the user can fix. The CLI exits with status 2."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(f"{location}: {message}" if location else message)
        self.message = message
        self.location = location
