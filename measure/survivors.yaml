# Why each fault survives the examples, by provider version. Model-labelled, from the provider's source.
# The labels are for Airflow 3.4.
2.21.0rc1:
  cannot change an event:
    api/sql.py:167:131.2: the client's default producer is the same
    utils/utils.py:322:378.2: the client's default producer is the same
    conf.py:181:329.0: the option has a declared default, so the fallback is never read
    sqlparser.py:410:482.1: it runs only without common.sql, and None acts as False
    utils/selective_enable.py:76:114.0: the condition guards only a debug record
    utils/sql_hook_lineage.py:77:62.0: the parser treats an unknown dialect as generic
    utils/utils.py:330:410.0: tasks and DAGs always have an owner, so the default is never read
    utils/utils.py:451:659.0: caught, but it only adds a warning
    utils/utils.py:517:755.0: each caller only tests the result for truth
    utils/utils.py:912:1508.0: no DAG of Airflow 3 has `_dag_id`
    utils/utils.py:2080:3870.0: the branch is for Airflow before 3.2
    utils/utils.py:2137:3956.2: only adding a mask uses the adapter, and the redactor adds none
    utils/utils.py:2195:4099.0: it sets attributes of objects whose items are sent, which is a known bug
  can change an event:
    conf.py:45:22.0: no scenario has spaces around the value of a legacy variable
    plugins/listener.py:362:446.0: slow_lineage then hangs until its timeout, which is not counted as a kill
    utils/sql_hook_lineage.py:69:39.0: no query has a namespace that begins with `postgresql`
    utils/utils.py:707:1051.1: no facet function returns something other than a dict or None
    utils/utils.py:1456:2700.1: no DAG run ends with a task that has a start, and neither an end nor a duration
    utils/utils.py:2185:4064.0: no secret lies near the redactor's limit of 20 levels
    utils/utils.py:2209:4126.0: no value makes the redactor raise
