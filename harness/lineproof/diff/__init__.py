"""What changed between two captures, apart from what varies between any two runs."""

from lineproof.diff.changes import Change, Difference
from lineproof.diff.compare import compare

__all__ = ["Change", "Difference", "compare"]
