"""A task that adds to its outlets while it runs."""

from airflow.sdk import DAG, Asset, AssetAlias, task

prices = Asset("file:///data/prices.csv", extra={"rate": "1.5"})
orders = Asset("file:///data/orders.csv")
exports = AssetAlias("exports")

with DAG("asset_events", schedule=None):

    @task(inlets=[prices], outlets=[orders, exports])
    def export(outlet_events=None):
        outlet_events[orders].extra = {"rows": 7}
        outlet_events[exports].add(Asset("file:///data/north.csv", extra={"region": "north"}), {"rows": 3})
        outlet_events[exports].add(Asset("file:///data/north.csv", extra={"region": "north"}), {"rows": 4})

    export()
