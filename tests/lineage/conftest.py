import pytest

from support import shop
from support.shop import table


@pytest.fixture
def pipeline():
    """orders -> sum -> totals -> draw -> chart. The task audit is apart, and tidy has no lineage."""
    orders = table("orders", "id", "amount", "note")
    totals = table("totals", "key", "total", key=["orders.id"], total=["orders.amount"])
    return [
        *shop.dag_run(),
        *shop.task_run("sum", task={"operator_class": "Query"}, inputs=[orders], outputs=[totals]),
        *shop.task_run(
            "draw", inputs=[table("totals")], outputs=[table("chart", height=["totals.total"])], at=3
        ),
        *shop.task_run("audit", inputs=[table("users")], outputs=[table("log")], at=5),
        *shop.task_run("tidy", task={"operator_class": "BashOperator"}, at=7),
    ]
