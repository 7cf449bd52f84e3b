"""`mlflow models serve` on a free loopback port."""

import socket
import sys
import time
from contextlib import contextmanager, suppress
from subprocess import DEVNULL

import psutil
import requests
from commands import environment


@contextmanager
def serving(model_uri):
    """Gives the address to post to."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = f"-m mlflow models serve -m {model_uri} --env-manager local --port {port}".split()
    server = psutil.Popen([sys.executable, *words], env=environment(), stdout=DEVNULL)
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/ping")
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
