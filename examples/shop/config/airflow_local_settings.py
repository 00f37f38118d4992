def task_policy(task):
    """A cluster policy: the team owns every task that names no owner."""
    if task.owner == "airflow":
        task.owner = "data-platform"
