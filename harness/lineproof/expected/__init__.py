"""Expected files: both spellings, read into one model."""

from lineproof.expected.files import expected_paths, load
from lineproof.expected.model import ExpectedFile, KnownBug, Waiver
from lineproof.expected.operator_checks import from_operator
from lineproof.expected.reading import loads

__all__ = ["ExpectedFile", "KnownBug", "Waiver", "expected_paths", "from_operator", "load", "loads"]
