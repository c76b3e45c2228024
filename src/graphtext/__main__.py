"""`python -m graphtext` is `kedro run`, for a package that `kedro package` built."""

import sys
from typing import Any

from .platform.project import import_kedro_quietly


def main(*args: Any, package: str = "graphtext", **kwargs: Any) -> Any:
    """Take `kedro run`'s flags, from the command line or as a list."""
    import_kedro_quietly()
    from kedro.framework.cli.project import run
    from kedro.framework.project import configure_project

    configure_project(package)
    return run(*args, **{"standalone_mode": not hasattr(sys, "ps1"), **kwargs})


if __name__ == "__main__":
    main()
