"""The old names of `lineproof.captures.summary`."""

from lineproof.captures.summary import EventSummary as Mark
from lineproof.captures.summary import JobInfo as Job
from lineproof.captures.summary import Position, Relative, in_time_order, subject
from lineproof.captures.summary import RunSummary as Trace

__all__ = ["Job", "Mark", "Position", "Relative", "Trace", "in_time_order", "subject"]
