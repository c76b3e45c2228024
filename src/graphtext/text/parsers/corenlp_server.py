"""A local CoreNLP server, started from `CORENLP_HOME`."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

import requests
from joblib import cpu_count

from graphtext.core.errors import GraphtextError
from graphtext.core.tether import kill_tree, tethered
from graphtext.text.parsers.stanza_models import import_stanza

START_SECONDS = 120
INSTALL = "python -c \"import stanza; stanza.install_corenlp('corenlp')\""


def find_jars() -> list[Path]:
    home = os.environ.get("CORENLP_HOME")
    jars = sorted(Path(home).expanduser().glob("*.jar")) if home else []
    if not jars:
        cause = f"CORENLP_HOME={home} holds no .jar file" if home else "CORENLP_HOME is not set"
        raise GraphtextError(
            f"parser=corenlp needs CoreNLP, but {cause}. Give a running server's address as "
            f"parsing.server, or install it with: {INSTALL} && export CORENLP_HOME=$PWD/corenlp"
        )
    return jars


@contextmanager
def local_server(language: str, milliseconds: int) -> Iterator[str]:
    """Yield the address of a new server, which ends with the block, or with this process."""
    classpath = str(find_jars()[0].parent / "*")
    if shutil.which("java") is None:
        raise GraphtextError(
            "CoreNLP needs Java, but there is no `java` on PATH. Install it, for example with: "
            "sudo apt-get install default-jre-headless"
        )
    import_stanza()
    from stanza.server import CoreNLPClient

    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"http://localhost:{spare.getsockname()[1]}"
    with TemporaryFile() as messages:
        service = CoreNLPClient(
            endpoint=address,
            properties=language,
            classpath=classpath.replace("'", "'\"'\"'"),  # the client wraps it in single quotes
            timeout=milliseconds,
            threads=cpu_count(),
            preload=False,
            stdout=subprocess.DEVNULL,  # the server repeats every text there
            stderr=messages,
        )
        service.start_cmd = tethered(service.start_cmd)
        with service, ExitStack() as stack:
            stack.callback(kill_tree, service.server)
            if not _comes_up(service.server, address):
                messages.seek(0)
                said = " ".join(messages.read().decode(errors="replace").split())[-300:]
                raise GraphtextError(
                    f"The CoreNLP server did not start ({said or 'it said nothing'}). Check "
                    f"`java -version` and CORENLP_HOME, or install CoreNLP again with: {INSTALL}"
                )
            yield address


def _comes_up(server: subprocess.Popen[bytes], address: str) -> bool:
    """The client's own wait has no time-out on a request, and outlasts a server that has died."""
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.RequestException):
            if requests.get(f"{address}/ping", timeout=5).ok:
                return True
        time.sleep(0.2)
    return False
