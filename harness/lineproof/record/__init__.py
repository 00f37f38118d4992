"""Writing expected files from a capture, and keeping them up to date."""

from lineproof.record.recording import RecordedFile, Recording, record

__all__ = ["RecordedFile", "Recording", "record"]
