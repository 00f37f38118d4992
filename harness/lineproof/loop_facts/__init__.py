"""An add-on that puts Airflow's facts about task loops where the provider does not emit them yet.

A custom run facet sees the task instance but cannot change the provider's facets, and a transport can change
anything but sees no task instance. So ``carrier`` reads the facts, and ``transport`` moves them into place.
"""

from __future__ import annotations

from collections.abc import Mapping

#: For ``[openlineage] custom_run_facets``.
CARRIER = "lineproof.loop_facts.carrier.facets"
#: The run facet that holds the facts on their way to the transport.
CARRIED = "lineproof_loopFactsCarried"
#: The run facet by which an event says that it was enriched, and with which fields.
MARKER = "lineproof_loopFacts"


def wrapped(transport: Mapping[str, object]) -> dict[str, object]:
    """The configuration of a transport that enriches events and hands them to ``transport``."""
    return {"type": "lineproof.loop_facts.transport.LoopFactsTransport", "transport": dict(transport)}
