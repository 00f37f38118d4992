"""Which data feeds which, over any number of captures: runs in, a graph and findings out."""

from lineproof.lineage.assertions import check, not_evaluated
from lineproof.lineage.graph import Graph
from lineproof.lineage.identities import split_identities

__all__ = ["RULES", "Graph", "check", "not_evaluated", "split_identities"]

RULES = ("dataset-identity-split", "lineage-missing", "lineage-not-connected")
