"""However a run ends, it leaves nothing behind; and runs do not disturb each other."""

import signal

import psutil
import pytest

from support.projects import finish, lineproof, start, survivors, wait_until, write_dag

pytestmark = pytest.mark.airflow


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [("command", signal.SIGINT, 130), ("command", signal.SIGKILL, -9), ("host", signal.SIGKILL, 2)],
)
def test_no_process_or_file_outlives_the_run(tmp_path, victim, number, status):
    write_dag(
        tmp_path, "hangs", 'os.system("setsid sleep 1000 &")\nPath("started").touch()\ntime.sleep(1000)'
    )
    (tmp_path / "tmp").mkdir()
    command = start(tmp_path, "run", env={"TMPDIR": str(tmp_path / "tmp")})
    wait_until((tmp_path / "started").exists)
    (host,) = psutil.Process(command.pid).children()
    (host if victim == "host" else command).send_signal(number)
    ended, output = finish(command)
    assert (ended, "Traceback" in output) == (status, False), output
    wait_until(lambda: not survivors(tmp_path), 20)
    assert list((tmp_path / "tmp").glob("lineproof-*")) == []


def test_a_scheduler_that_dies_fails_its_own_scenario_only(tmp_path):
    kill_the_lane = """
        import psutil
        line = psutil.Process().parents()
        host = max(n for n, p in enumerate(line) if "lineproof.engine.local.host" in " ".join(p.cmdline()))
        line[host - 1].kill()
        time.sleep(1000)
    """
    write_dag(tmp_path, "a_kills", kill_the_lane)
    write_dag(tmp_path, "b_fine")
    status, output = lineproof(tmp_path, "run", "--cores", "1")
    assert status == 1
    assert "a_kills: the scenario was cut short: Airflow's scheduler ended unexpectedly" in output
    assert "passed  b_fine (2 runs)" in output
    assert survivors(tmp_path) == []


def test_two_runs_share_a_cold_cache_and_one_rebuilds_a_damaged_one(tmp_path):
    write_dag(tmp_path, "fine")
    env = {"LINEPROOF_CACHE": str(tmp_path / "cache")}
    for command in [start(tmp_path, "run", env=env) for _ in range(2)]:
        status, output = finish(command)
        assert status == 0, output
        assert "judged by the OpenLineage specification and Airflow's ledger alone" in output
    (cached,) = (tmp_path / "cache").glob("*.db")
    whole = cached.read_bytes()
    # The header and the schema stay readable, so SQLite opens and copies it without complaint.
    cached.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\xff"))
    assert lineproof(tmp_path, "run", env=env)[0] == 0
    assert b"\xff" * 4096 not in cached.read_bytes()
