"""Stands in for a client of the REST API: it makes an asset event for each extra in a DAG run's conf."""

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin


class Client:
    @hookimpl
    def on_dag_run_running(self, dag_run, msg):
        if dag_run.dag_id != "outside_assets":
            return
        from airflow.assets.manager import asset_manager
        from airflow.models.asset import AssetModel
        from sqlalchemy import select
        from sqlalchemy.orm import object_session

        session = object_session(dag_run)
        for extra in dag_run.conf.get("extras", ()):
            asset = session.scalar(select(AssetModel).where(AssetModel.name == extra["asset"]))
            asset_manager.register_asset_change(asset=asset, extra=extra, session=session)


class OutsideAssets(AirflowPlugin):
    name = "outside_assets"
    listeners = (Client(),)
