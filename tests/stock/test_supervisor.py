"""Nothing that a supervised command starts outlives it, or the process that started it."""

import os
import signal
import subprocess
import sys

import pytest

from lineproof.engine.stock.services import ServiceError, Services
from lineproof.engine.stock.supervisor import Supervised
from support.projects import survivors, wait_until

# The first sleep is a daemon: its parent has gone, and it has a session of its own.
DAEMON = "(setsid sleep 600 &); touch started"
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")


@linux
def test_a_daemon_ends_with_its_command_whose_status_is_kept(tmp_path):
    process = Supervised(["sh", "-c", f"{DAEMON}; echo last words; exit 3"], tmp_path / "log", cwd=tmp_path)
    assert (process.wait(60), process.tail, survivors(tmp_path)) == (3, "last words", [])
    process.stop()


@linux
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_everything_ends_when_its_owner_is_killed(tmp_path, number):
    code = f"""if True:
        import pathlib, signal
        from lineproof.engine.stock.supervisor import Supervised
        process = Supervised(["sh", "-c", "trap '' TERM; {DAEMON}; sleep 600"], pathlib.Path("log"))
        signal.pause()
    """
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as owner:
        wait_until((tmp_path / "started").exists)
        owner.send_signal(number)
    wait_until(lambda: not survivors(tmp_path))


def test_a_service_that_stops_is_named_with_its_log(tmp_path):
    services = Services(tmp_path, {}, "3.4.1")
    services.spawn("scheduler", ["/bin/sh", "-c", "echo no such table; exit 1"], service=True)
    with pytest.raises(ServiceError, match=r"^Airflow's scheduler stopped with status 1:\nno such table$"):
        services.wait_until("it did not start", lambda: False)
    services.stop()


def test_a_command_that_fails_does_not_show_the_password(tmp_path):
    services = Services(tmp_path, {}, "2.11.2", password="dummy-password")
    with pytest.raises(ServiceError, match=r"^sign-up failed:\nrefused \*\*\*$"):
        services.run("sign-up", ["/bin/sh", "-c", "echo refused dummy-password; exit 2"])


def test_nothing_starts_after_stop(tmp_path):
    services = Services(tmp_path, {}, "3.4.1")
    services.stop()
    with pytest.raises(ServiceError, match="were stopped"):
        services.run("late", ["touch", str(tmp_path / "ran")])
    assert not (tmp_path / "ran").exists()


@linux
def test_the_socket_folder_of_multiprocessing_goes_with_its_process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    code = "import multiprocessing, signal; manager = multiprocessing.Manager(); print('up'); signal.pause()"
    env = {**os.environ, "TMPDIR": str(folder)}
    process = Supervised([sys.executable, "-uc", code], folder / "log", env=env)
    wait_until(lambda: "up" in process.output)
    assert list(folder.glob("pymp-*"))
    process.stop()
    assert not list(folder.glob("pymp-*"))
