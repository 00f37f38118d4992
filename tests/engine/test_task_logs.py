import json

from lineproof.engine.task_logs import tail


def test_a_traceback_shows_the_users_frames_however_deep_the_library_goes(tmp_path):
    files = [
        "/env/lib/python3.12/site-packages/airflow/sdk/bases/operator.py",
        "/repo/dags/billing.py",
        "/repo/include/rates.py",
        *(f"/usr/lib/python3.12/http/part{number}.py" for number in range(6)),
    ]
    frames = [{"filename": file, "lineno": 1, "name": "f"} for file in files]
    error = {"exc_type": "OSError", "exc_value": "refused", "frames": frames}
    log = tmp_path / "attempt=1.log"
    log.write_text(json.dumps({"level": "error", "event": "Task failed", "error_detail": [error]}))
    assert tail(log).splitlines() == [
        "ERROR Task failed",
        *(f'  File "{file}", line 1, in f' for file in [*files[1:3], *files[-3:]]),
        "OSError: refused",
    ]
