"""Kedro's settings. Register your hooks here, as `HOOKS = (MyHooks(),)`."""

import os

from .platform.cache.catalog import Catalog
from .platform.config.loader import ConfigLoader
from .platform.session.context import Context
from .platform.session.session import Session

os.environ.setdefault("KEDRO_DISABLE_TELEMETRY", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# By default torch's idle threads spin for so long that two runs at once slow each other tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {"base_env": "base", "default_run_env": "local"}
CONTEXT_CLASS = Context
SESSION_CLASS = Session
DATA_CATALOG_CLASS = Catalog
# platform/viz/status.py does the work of kedro-viz's hooks, and says why.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
