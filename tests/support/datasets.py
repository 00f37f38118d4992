"""Datasets and their facets, for tests of the dataset rules."""

from support.airflow_events import event, facet

DB = "postgres://db:5432"


def table(name, columns=None, *, namespace=DB, lineage=None, links=(), **facets):
    """``lineage`` maps each target column to its sources, which are what `source` gives."""
    if columns is not None:
        facets["schema"] = facet(fields=[{"name": c} if isinstance(c, str) else c for c in columns])
    if lineage is not None:
        fields = {column: {"inputFields": sources} for column, sources in lineage.items()}
        facets["columnLineage"] = facet(fields=fields)
    if links:
        identifiers = [{"namespace": space, "name": link, "type": "TABLE"} for space, link in links]
        facets["symlinks"] = facet(identifiers=identifiers)
    return {"namespace": namespace, "name": name, "facets": facets}


def source(dataset, column):
    return {"namespace": dataset["namespace"], "name": dataset["name"], "field": column}


def run_of(inputs=(), outputs=(), *, first=None, at=0, **more):
    """A run whose COMPLETE has these datasets. ``first`` adds to its START."""
    datasets = {"inputs": list(inputs), "outputs": list(outputs)}
    return [event("START", at, **more) | (first or {}), event("COMPLETE", at + 1, **more) | datasets]
