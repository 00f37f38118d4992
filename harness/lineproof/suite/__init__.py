"""Running a project's scenarios on an engine, and verifying what comes back."""

from lineproof.suite.cases import Case
from lineproof.suite.request import Request
from lineproof.suite.suite import Suite

__all__ = ["Case", "Request", "Suite"]
