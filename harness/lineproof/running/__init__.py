"""Running a project's scenarios on an engine, and verifying what comes back."""

from lineproof.running.cases import Case
from lineproof.running.request import Request
from lineproof.running.suite import Suite

__all__ = ["Case", "Request", "Suite"]
