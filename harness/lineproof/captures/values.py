"""The old home of `lineproof.model.values` and `lineproof.model.times`."""

from lineproof.model.times import instant
from lineproof.model.values import KeyPath, dig, path_text, strings

__all__ = ["KeyPath", "dig", "instant", "path_text", "strings"]
