"""What a data catalog would read from a capture, by a consumer's mapping."""

from lineproof.catalog.consumer import AssetType, Consumer, PropertySource, affected, load_consumer
from lineproof.catalog.reading import Asset, Property, assets, assets_of

__all__ = [
    "Asset",
    "AssetType",
    "Consumer",
    "Property",
    "PropertySource",
    "affected",
    "assets",
    "assets_of",
    "load_consumer",
]
