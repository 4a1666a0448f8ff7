"""The Dask example of docs/export.md, run as it is written but on free ports."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.support import ROOT, noise, posix_only, run_python

PAGE = (ROOT / "docs/export.md").read_text(encoding="utf-8")
(EXAMPLE,) = (each for each in re.findall(r"```sh\n(.*?)```", PAGE, re.S) if "dask " in each)


def on_free_ports(text):
    with ExitStack() as stack:
        for port in ("8786", "8787"):
            free = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            text = re.sub(rf"\b{port}\b", str(free.getsockname()[1]), text)
    return text


@contextmanager
def started(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "DASK_TEMPORARY_DIRECTORY": str(folder)}
    with (folder / "log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-c", f"{script}\nwait"],
            cwd=folder,
            env=variables,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield psutil.Process(shell.pid)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def listening_addresses(shell):
    return [
        connection.laddr.ip
        for process in shell.children(recursive=True)
        for connection in process.net_connections("tcp")
        if connection.status == psutil.CONN_LISTEN
    ]


@posix_only("the example is for a POSIX shell")
def test_the_cluster_listens_only_on_loopback_and_verifies_what_it_skips(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "scans").mkdir()
    for name in ("a.png", "b.png"):
        Image.fromarray(noise(20, 30)).save(tmp_path / "scans" / name)
    cluster, _, command = on_free_ports(EXAMPLE).strip().rpartition("\n")

    def run(*more):
        words = *command.split(), "--format", "npy", *more
        return run_python("-m", *words, cwd=tmp_path).stdout.partition(" (")[0].strip()

    with started(cluster, tmp_path) as shell:
        deadline, log = time.monotonic() + 120, tmp_path / "log"
        while log.read_text().count("Registered to") < 2:
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        addresses = listening_addresses(shell)
        # The scheduler and its dashboard; each worker, its dashboard and its nanny.
        assert len(addresses) >= 2 + 2 * 3
        assert set(addresses) == {"127.0.0.1"}

        assert run() == "2 written"
        made = np.load(output := tmp_path / "out/a.npy")
        np.save(output, made ^ 1)
        assert run("--skip-done", "--overwrite") == "1 written, 1 skipped"
        np.testing.assert_array_equal(np.load(output), made)
