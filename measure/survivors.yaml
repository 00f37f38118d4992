# Why each fault of seed 4 survives the examples, by provider version. Model-labelled, from the provider's source.
# The labels are for Airflow 3.4.
2.21.0rc1:
  cannot change an event:
    conf.py:169:313.0: the option has a declared default, so the fallback is never read
    plugins/adapter.py:94:93.0: it sets only the client's log level
    plugins/adapter.py:595:733.2: the client's default producer is the same
    plugins/listener.py:276:289.0: the value is only a metric's tag
    plugins/listener.py:618:873.0: the value is only a metric's tag
    plugins/listener.py:1249:1967.11: the value is None already, since a scheduler's DAG is never partial
    sqlparser.py:322:333.0: the parser returns a result or raises, so the branch is never taken
    utils/utils.py:526:764.0: each caller only tests the result for truth
    utils/utils.py:941:1581.0: no DAG of Airflow 3 has `dataset_triggers`
    utils/utils.py:959:1640.0: no DAG of Airflow 3 has `dataset_triggers`
    utils/utils.py:962:1656.0: no DAG of Airflow 3 has `dataset_triggers`
    utils/utils.py:977:1678.0: no DAG run of Airflow 3 has `execution_date`
    utils/utils.py:1699:3155.0: the caller only tests the result for truth
    version_compat.py:35:24.0: Airflow 3.4 is newer than both versions
    version_compat.py:36:34.0: Airflow 3.4 is newer than both versions
  can change an event:
    plugins/listener.py:1083:1699.0: no task is interrupted while it waits for the listener's process
    plugins/listener.py:1154:1775.0: no pool takes 30 s to shut down
    plugins/listener.py:1324:2180.0: no pool breaks
    sqlparser.py:416:518.0: no statement is the one letter X
    utils/selective_enable.py:64:82.0: the task that opts out through its XComArg has not opted in
    utils/utils.py:1768:3318.1: no asset event outlives its task instance
