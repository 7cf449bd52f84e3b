"""An MLflow server, a Ray cluster and a PostgreSQL database of a test's own, all on loopback."""

import os
import shutil
import socket
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import psutil

HOST = "127.0.0.1"
RAY_ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": uuid4().hex,
}


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def kill_tree(process):
    """All at once, as when the power goes."""
    with suppress(psutil.NoSuchProcess):
        members = [process, *process.children(recursive=True)]
        for send in (psutil.Process.suspend, psutil.Process.kill):
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    send(member)
    process.wait()


def started(arguments, log, **environment):
    with open(log, "ab") as output:
        command = [sys.executable, "-m", *map(str, arguments)]
        return psutil.Popen(command, stdout=output, stderr=output, env=os.environ | environment)


class TrackingServer:
    def __init__(self, folder, database=None):
        self._folder, self._port = Path(folder), free_port()
        self._database = database or f"sqlite:///{self._folder}/server.db"
        self.url = f"http://{HOST}:{self._port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        arguments = ["mlflow", "server", "--workers", 1, "--host", HOST, "--port", self._port]
        self._process = started(
            [*arguments, "--artifacts-destination", self._folder / "artifacts"],
            self._folder / "server.log",
            MLFLOW_BACKEND_STORE_URI=self._database,
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        wait_until(self._answers)

    def kill(self):
        kill_tree(self._process)

    def cpu_seconds(self):
        members = self._process, *self._process.children(recursive=True)
        return sum(sum(each.cpu_times()[:2]) for each in members)

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "server.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self._port)) == 0


class RayCluster:
    """Two nodes of one core, each with a cache of its own."""

    def __enter__(self):
        self._folder = Path(folder := tempfile.mkdtemp())  # Short, because Ray puts sockets in it.
        # Without this file, Ray's head asks the metadata addresses of clouds which one it is in.
        (self._folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.caches = [self._folder / f"cache{index}" for index in range(2)]
        with patch.dict(os.environ, RAY_ON_LOOPBACK, HOME=folder, RAY_TMPDIR=folder):
            from ray.cluster_utils import Cluster

            self._cluster, self._nodes = Cluster(shutdown_at_exit=False), []
            head = {"include_dashboard": False}
            for cache, role in zip(self.caches, (head, {}), strict=True):
                os.environ["SEGBENCH_CACHE"] = str(cache)
                self._nodes.append(self._cluster.add_node(num_cpus=1, node_ip_address=HOST, **role))
        self.address = self._cluster.address
        self.environment = RAY_ON_LOOPBACK | {"RAY_TMPDIR": folder}
        return self

    def __exit__(self, *_):
        for index in (1, 0):
            self.kill(index)
        shutil.rmtree(self._folder, ignore_errors=True)

    def processes(self, node):
        members = chain(*self._nodes[node].all_processes.values())
        return [psutil.Process(each.process.pid) for each in members if each.process.poll() is None]

    def kill(self, node):
        for process in self.processes(node):
            kill_tree(process)


@contextmanager
def postgres_database():
    """The address of an empty database on the server in SEGBENCH_TEST_POSTGRES."""
    import psycopg

    server, name = os.environ["SEGBENCH_TEST_POSTGRES"], f"test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
