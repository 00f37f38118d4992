"""What varies from one run of a DAG to the next, and what it depends on. ``record`` and ``diff`` share it."""

from lineproof.normalize.events import Normalizer
from lineproof.normalize.relations import Relations
from lineproof.normalize.values import Kind, Pattern, TextSet, UnorderedItems, Varying, fingerprint, sample

__all__ = [
    "Kind",
    "Normalizer",
    "Pattern",
    "Relations",
    "TextSet",
    "UnorderedItems",
    "Varying",
    "fingerprint",
    "sample",
]
