"""Which data feeds which, over any number of captures: runs in, a graph and findings out."""

from lineproof.lineage.assertions import check, check_of
from lineproof.lineage.graph import Graph
from lineproof.lineage.identities import split_identities

__all__ = ["Graph", "check", "check_of", "split_identities"]
