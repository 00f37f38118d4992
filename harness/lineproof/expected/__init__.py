"""Expected files: both spellings, read into one model."""

from lineproof.expected.model import ExpectedFile, KnownBug, Waiver

__all__ = ["ExpectedFile", "KnownBug", "Waiver"]
