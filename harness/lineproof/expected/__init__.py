"""Expected files: both spellings, read into one model."""

from lineproof.expected.files import load
from lineproof.expected.model import ExpectedFile, KnownBug, Waiver
from lineproof.expected.operator_checks import from_operator
from lineproof.expected.reading import loads

__all__ = ["ExpectedFile", "KnownBug", "Waiver", "from_operator", "load", "loads"]
