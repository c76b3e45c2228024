"""Failures that are the user's to fix, as one message with no traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ..core.errors import GraphtextError
from ..core.printing import printable_lines

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FULL_ON_WINDOWS = (39, 112)  # ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL
# Kedro's errors for a project's own catalog, parameters and pipelines. They are matched by name,
# since importing them is slow.
KEDRO_ERRORS = {
    *("DatasetError", "ParameterValidationError", "DataValidationError"),
    *("OutputNotUniqueError", "CircularDependencyError"),
}
CONF_ADVICE = "Check the catalog and the parameters in conf/, and the pipeline that names them."


class Failure(click.ClickException, GraphtextError):
    """Click prints this and exits with 1. In Python it is a `GraphtextError`."""


@contextmanager
def one_message() -> Iterator[None]:
    """Turn a failure that the user can fix into a `Failure`, even if Kedro or MLflow wrapped it.

    Any other exception is a bug, and keeps its traceback.
    """
    try:
        yield
    except (click.ClickException, BrokenPipeError):
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if message := _message(cause):
                raise Failure(printable_lines(message)) from error
            cause = cause.__cause__ or cause.__context__
        if KEDRO_ERRORS & {kind.__name__ for kind in type(error).__mro__}:
            lines = (line for line in str(error).splitlines() if line.strip())
            raise Failure(printable_lines("\n".join([*lines, CONF_ADVICE]))) from error
        raise


def _message(error: BaseException) -> str | None:
    if isinstance(error, GraphtextError):
        return str(error)
    disk_error = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
    codes = FULL_ON_WINDOWS if sys.platform == "win32" else FULL  # safetensors gives the system's
    disk_error |= any(f"(os error {code})" in str(error) for code in codes)
    if disk_error or (isinstance(error, OSError) and error.errno in FULL):
        return (
            f"The disk is full ({error}). Free some space, for example with `graphtext storage "
            "--prune`, and run again: finished stages are kept."
        )
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}. Check that path."
    out_of_memory = ("can't allocate memory", "Allocator: not enough memory", "CUDA out of memory")
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in out_of_memory):
        return (
            "The run ran out of memory. For TensorGCN, raise tokens.min_count, or use recipe=tuned "
            "or fewer graphs. For ConTextING, lower finetuning.batch_tokens or subwords.longest. "
            "Finished stages are kept."
        )
    return None
