"""Write expected files from a capture, and keep them up to date."""

from lineproof.record.recording import record
from lineproof.record.results import RecordedFile, Recording

__all__ = ["RecordedFile", "Recording", "record"]
