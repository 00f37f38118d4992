"""Python imports this at its start, in Airflow's processes and in the children of tasks."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

# The project's folders go last, where a file such as operator.py cannot hide a module of Python's own.
for _variable in ("LINEPROOF_PYTHON_PATH", "LINEPROOF_PLUGIN_PATH"):
    sys.path.extend(filter(None, os.environ.get(_variable, "").split(os.pathsep)))

if "LINEPROOF_CHILD_TRANSPORT" in os.environ and sys.version_info >= (3, 7):
    from lineproof_client import ClientFinder  # type: ignore[import-not-found]

    sys.meta_path.insert(0, ClientFinder())

# This file hides any other of its name.
_here = os.path.dirname(__file__)  # noqa: PTH120
_spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != _here])
if _spec and _spec.loader:
    _spec.loader.exec_module(module_from_spec(_spec))
