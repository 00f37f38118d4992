"""How many of something there must be."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

_COUNT = re.compile(r"\s*(?:(==|>=|<=)?\s*(\d{1,9})|(\d{1,9})\.\.(\d{1,9}))\s*")


@dataclass(frozen=True, slots=True)
class Count:
    least: int
    #: None where there is no upper bound.
    most: int | None

    def __contains__(self, number: int) -> bool:
        return self.least <= number and (self.most is None or number <= self.most)

    def __str__(self) -> str:
        if self.most is None:
            return f"at least {self.least}"
        if self.least == self.most:
            return str(self.least)
        return f"{self.least} to {self.most}" if self.least else f"at most {self.most}"


NONE, ONE, SOME = Count(0, 0), Count(1, 1), Count(1, None)


def parse_count(value: object, place: Location) -> Count:
    found = _COUNT.fullmatch(str(value)) if isinstance(value, str | int) else None
    if not found or (found[3] and int(found[3]) > int(found[4])):
        raise LineproofError(f'{value!r} is not a count. Write 2, ">=2", "<=2" or 1..3', place)
    if found[3]:
        return Count(int(found[3]), int(found[4]))
    number = int(found[2])
    return Count(0 if found[1] == "<=" else number, None if found[1] == ">=" else number)
