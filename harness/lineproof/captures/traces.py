"""The old names of `lineproof.captures.index`."""

from lineproof.captures.index import RunIndex as Traces
from lineproof.captures.index import canonical, run_id_of, stage_of_failure

__all__ = ["Traces", "canonical", "run_id_of", "stage_of_failure"]
