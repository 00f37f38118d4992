"""Run a project in environments that are built on demand, for ``matrix --install``."""
