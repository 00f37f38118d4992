"""What varies from one run of a DAG to the next. ``record`` and ``diff`` share this one notion."""

from lineproof.normalize.events import Steadier
from lineproof.normalize.values import Kind, Pattern, TextSet, Unordered, Varying, fingerprint, sample

__all__ = ["Kind", "Pattern", "Steadier", "TextSet", "Unordered", "Varying", "fingerprint", "sample"]
