"""Captures: events and their ledger, read, grouped into runs, joined and saved."""

from lineproof.captures.capture import Capture
from lineproof.captures.ledger_file import ledger_path
from lineproof.captures.overlap import separate
from lineproof.captures.overwriting import check_outputs
from lineproof.captures.saving import save

__all__ = ["Capture", "check_outputs", "ledger_path", "save", "separate"]
