"""Checks `kedro viz`'s parameters before it starts. Kedro finds this hook by an entry point.

kedro-viz reads the project in a second process. If that fails, it prints a traceback, and the
first process waits ten minutes for it.
"""

import sys
from pathlib import Path
from typing import Any

from kedro.framework.cli.hooks import cli_hook_impl

from .failures import Failure, one_message
from .project import find_project


class _Hooks:
    @cli_hook_impl
    def before_command_run(self, project_metadata: Any, command_args: list[str]) -> None:
        if command_args[:1] == ["viz"] and project_metadata and find_project():
            try:
                with one_message():
                    _check_viz(project_metadata.project_path, command_args[1:])
            except Failure as failure:
                failure.show()
                sys.exit(failure.exit_code)


def _check_viz(root: Path, arguments: list[str]) -> None:
    from kedro.framework.project import settings
    from kedro_viz.launchers.cli.run import run

    from .session.registered import requested
    from .session.runs import LAST, find_run

    if {"-h", "--help"}.intersection(arguments):
        return
    # This skips what it cannot read, which kedro-viz then reports.
    options = run.make_context(
        "run", arguments, resilient_parsing=True, ignore_unknown_options=True
    ).params
    if options["load_file"]:
        return
    loader = settings.CONFIG_LOADER_CLASS(
        root / settings.CONF_SOURCE,
        env=options["env"],
        runtime_params=options["params"],
        **settings.CONFIG_LOADER_ARGS,
    )
    if (wanted := loader.parameters.from_run) not in (None, LAST):
        find_run(root / "data", wanted)
    if options["pipeline"]:
        requested([options["pipeline"]], loader.parameters)


hooks = _Hooks()
