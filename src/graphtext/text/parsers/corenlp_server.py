"""Starts a local CoreNLP server, which only the run that starts it can use."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
from joblib import cpu_count

from ...core.errors import GraphtextError
from ...core.temporary import TemporaryFolder
from ...core.tether import kill_tree, tethered

START_SECONDS = 120
SERVER = "edu.stanford.nlp.pipeline.StanfordCoreNLPServer"
FETCH = f'mvn -q -f "{Path(__file__).with_name("corenlp.xml")}"'


def find_jars() -> list[Path]:
    """Return the jars in `CORENLP_HOME`, or by default where the Maven command puts them."""
    home = os.environ.get("CORENLP_HOME")
    folder = Path(home or "~/.cache/graphtext/corenlp").expanduser()
    if not (jars := sorted(folder.glob("*.jar"))):
        place = f"CORENLP_HOME={home}" if home else folder
        then = " Then unset CORENLP_HOME." if home else ""
        raise GraphtextError(
            f"parser=corenlp needs CoreNLP, but {place} holds no .jar file. Give a running "
            f"server's address as parsing.server, or fetch CoreNLP with Maven: `{FETCH}`.{then}"
        )
    return jars


def direct_session() -> requests.Session:
    """Return a session that ignores `HTTP_PROXY`, so that no text is sent to a proxy."""
    session = requests.Session()
    session.trust_env = False
    return session


@contextmanager
def local_server(timeout_ms: int) -> Iterator[str]:
    """Yield the address of a new server. It stops when the block ends, or if this process dies.

    CoreNLP cannot be told to listen on the loopback interface alone, so it gets a random password,
    which is part of the address.
    """
    classpath = str(find_jars()[0].parent / "*")
    if (java := shutil.which("java")) is None:
        raise GraphtextError(
            "CoreNLP needs Java, but there is no `java` on PATH. Install it, for example with: "
            "sudo apt-get install default-jre-headless"
        )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, password = listener.getsockname()[1], secrets.token_hex(16)
    address = f"http://graphtext:{password}@127.0.0.1:{port}"
    # The password goes in a private folder, because other users can read a command line. So does
    # the server's shutdown key: in a shared folder it would stop the next user's server starting.
    with TemporaryFolder() as private, Path(private, "messages").open("w+b") as messages:
        secret = Path(private, "server.properties")
        secret.write_text(f"username=graphtext\npassword={password}\n", encoding="ascii")
        command = [
            *(java, "-Xmx5g", f"-Djava.io.tmpdir={private}", "-cp", classpath, SERVER),
            *("-props", str(secret), "-port", str(port), "-threads", str(cpu_count())),
            *("-timeout", str(timeout_ms), "-quiet", "true"),
        ]
        server = subprocess.Popen(tethered(command), stdout=subprocess.DEVNULL, stderr=messages)
        try:
            if not _wait_until_ready(server, address):
                messages.seek(0)
                output = " ".join(messages.read().decode(errors="replace").split())[-300:]
                raise GraphtextError(
                    f"The CoreNLP server did not start ({output or 'no output'}). Check "
                    f"`java -version` and CORENLP_HOME, or fetch CoreNLP again: `{FETCH}`."
                )
            yield address
        finally:
            kill_tree(server)


def _wait_until_ready(server: subprocess.Popen[bytes], address: str) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.RequestException), direct_session() as session:
            if session.get(f"{address}/ping", timeout=5).ok:
                return True
        time.sleep(0.2)
    return False
