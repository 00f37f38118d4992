"""The overlay's sitecustomize: loads the provider from the copy beside it, and says which faults are on."""

import builtins
import os
import sys
from importlib.util import spec_from_file_location
from pathlib import Path

_COPY = Path(__file__).with_name("provider")
_noted = set()


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "airflow.providers.openlineage":
            return spec_from_file_location(name, _COPY / "__init__.py")
        return None


def _importing():
    frame = sys._getframe()
    while frame and not (frame.f_code.co_name == "<module>" and str(_COPY) in frame.f_code.co_filename):
        frame = frame.f_back
    return frame is not None


def _fault(key):
    """Note that the place was reached, in the scenario's file or else in that of Airflow's start."""
    file = os.environ.get("FAULTS_REACHED") or (_importing() and _COPY.with_name("reached-at-start"))
    if file and (file, key) not in _noted:
        _noted.add((file, key))
        with Path(file).open("a") as notes:
            notes.write(key + "\n")
    return key in f"{os.environ.get('FAULTS_ON')} {os.environ.get('AIRFLOW__FAULTS__ON')}".split()


builtins.__fault__ = _fault
sys.meta_path.insert(0, _Finder)
