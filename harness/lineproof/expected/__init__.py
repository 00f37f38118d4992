"""Read expected files, in lineproof's format or the provider's flat one, into one model."""

from lineproof.expected.files import load
from lineproof.expected.model import ExpectedFile, KnownBug, SharedFile, Waiver, scenario_label
from lineproof.expected.operator_checks import from_operator
from lineproof.expected.reading import loads
from lineproof.expected.setup import expand, expand_setup
from lineproof.expected.shared import load_shared, loads_shared

__all__ = [
    "ExpectedFile",
    "KnownBug",
    "SharedFile",
    "Waiver",
    "expand",
    "expand_setup",
    "from_operator",
    "load",
    "load_shared",
    "loads",
    "loads_shared",
    "scenario_label",
]
