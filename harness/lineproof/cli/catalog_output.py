"""A catalog's assets as tables, or as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from lineproof.catalog import Asset, Consumer, Property
from lineproof.output.text.digest import counted
from lineproof.output.text.text import printable

_LONGEST = 300


def assets_json(consumer: Consumer, assets: Sequence[Asset]) -> dict[str, Any]:
    return {"ok": True, "findings": [], "consumer": consumer.name, "assets": [_asset_json(a) for a in assets]}


def _asset_json(asset: Asset) -> dict[str, Any]:
    rows = asset.properties.items()
    return {
        "type": asset.type,
        "job": asset.job,
        "namespace": asset.run.namespace,
        "last_run": {"run_id": asset.run.run_id, "status": asset.status, "duration": asset.duration},
        "properties": {name: found.value for name, found in rows},
        "assigned": [name for name, found in rows if found.state == "assigned"],
        "empty": {name: found.reason for name, found in rows if found.state == "empty"},
        "notes": {name: found.reason for name, found in rows if found.state == "filled" and found.reason},
        "paths": {name: found.path for name, found in rows if found.path},
    }


def assets_text(consumer: Consumer, assets: Sequence[Asset]) -> str:
    """A table for each asset, then each cause of an empty property, said once."""
    blocks = [*map(_table, assets), _empties(consumer, assets)]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def _table(asset: Asset) -> Iterator[str]:
    rows = {name: _cell(found) for name, found in asset.properties.items()}
    rows["last run status"] = asset.status or "(unknown)"
    rows["last run duration"] = "(unknown)" if asset.duration is None else f"{asset.duration:.3f} s"
    width = max(map(len, rows))
    yield f"{asset.type} {asset.job} (namespace {asset.run.namespace})"
    for name, cell in rows.items():
        yield f"  {name:<{width}}  {cell}"


def _cell(found: Property) -> str:
    if found.state != "filled":
        return "(empty)" if found.state == "empty" else f"({found.reason})"
    text = found.value if isinstance(found.value, str) else json.dumps(found.value, ensure_ascii=False)
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}... ({len(text):,} characters)"
    return f"{text} ({found.reason})" if found.reason else text


def _empties(consumer: Consumer, assets: Sequence[Asset]) -> Iterator[str]:
    totals = Counter(asset.type for asset in assets)
    causes = Counter(
        (asset.type, name, found.reason)
        for asset in assets
        for name, found in asset.properties.items()
        if found.state == "empty"
    )
    ending = "These properties would be empty:" if causes else "No property would be empty."
    yield f"{consumer.name} would show {counted(len(assets), 'asset')}. {ending}"
    for (asset_type, name, reason), times in sorted(causes.items(), key=lambda cause: cause[0][:2]):
        yield f"  {asset_type}.{name}, in {times:,} of {totals[asset_type]:,}: {reason}"
