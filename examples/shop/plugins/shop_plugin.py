from airflow.plugins_manager import AirflowPlugin


def fiscal_year(date):
    """It begins on 1 July."""
    return date.year + (date.month >= 7)


class ShopPlugin(AirflowPlugin):
    name = "shop"
    macros = (fiscal_year,)
