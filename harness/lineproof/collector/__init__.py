"""A server that speaks OpenLineage's HTTP API and writes each event to a file before it answers."""
