"""Several processes under torchrun, on this machine's loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import assert_same_run, wait_for_rows

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds workers through /proc")


def torchrun(*arguments, port):
    meeting = ["--master-addr", "127.0.0.1", "--master-port", port]
    return subprocess.Popen(
        [sys.executable, "-m", "torch.distributed.run", *map(str, [*meeting, *arguments])],
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
        stdout=subprocess.PIPE,
        text=True,
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def output(launcher):
    with launcher:
        try:
            text = launcher.communicate(timeout=300)[0]
        finally:
            launcher.terminate()
    assert launcher.returncode == 0
    return text


def test_two_processes_compute_what_one_does(patterns):
    launcher = torchrun("--nproc-per-node", 2, Path(__file__).with_name("worker.py"), patterns, port=free_port())
    assert output(launcher).count("22 cases agree") == 2


def test_two_nodes_of_which_one_loses_its_worker_end_like_two_workers_left_alone(quick):
    flags = [f"--{key}={value}" for key, value in (quick | {"steps": 90, "validate_every": 10}).items()]
    train = ["--no-python", Path(sys.executable).with_name("tpn-train"), *flags, "--config=paper", "--device=cpu"]
    assert json.loads(output(torchrun("--nproc-per-node=2", *train, "--out=whole", "--json", port=free_port())))[
        "finished"
    ]
    assert "episodes_per_step: 2" in Path("whole/config.yaml").read_text("utf-8")

    port = free_port()
    meeting = ["--nnodes=2", "--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{port}", "--local-addr=127.0.0.1"]
    nodes = [torchrun(*meeting, "--max-restarts=2", *train, "--out=parts", "--resume", port=port) for _ in range(2)]
    try:
        wait_for_rows("parts", 12, nodes[0])
        os.kill(int(Path(f"/proc/{nodes[1].pid}/task/{nodes[1].pid}/children").read_text()), signal.SIGKILL)
        assert "".join(map(output, nodes)).count("Kept the model") == 1
    finally:
        for node in nodes:
            node.terminate()
    assert_same_run("whole", "parts")
