"""Python imports this at its start, in Airflow's processes and in the children of tasks."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


class ProjectFinder:
    """Looks in the project's folders last, so that its `openlineage/` or `operator.py` hides nothing."""

    folders = tuple(filter(None, os.environ.get("LINEPROOF_PYTHON_PATH", "").split(os.pathsep)))

    def find_spec(self, name, path=None, target=None):  # type: ignore[no-untyped-def]
        return PathFinder.find_spec(name, list(self.folders)) if path is None else None


sys.meta_path.append(ProjectFinder())
if "LINEPROOF_PLUGIN_PATH" in os.environ:
    sys.path.append(os.environ["LINEPROOF_PLUGIN_PATH"])

if "LINEPROOF_CHILD_TRANSPORT" in os.environ and sys.version_info >= (3, 7):
    from lineproof_client import ClientFinder  # type: ignore[import-not-found]

    sys.meta_path.insert(0, ClientFinder())

# This file hides any other of its name.
_here = os.path.dirname(__file__)  # noqa: PTH120
_spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != _here])
if _spec and _spec.loader:
    _spec.loader.exec_module(module_from_spec(_spec))
