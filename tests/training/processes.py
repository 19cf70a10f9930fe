"""Programs with several simulated devices, or as one of several hosts on the loopback interface."""

import os
import socket
import subprocess
import sys


def start(program, *words, devices=1):
    # No proxy may stand between processes on this machine.
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    env |= {"JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1", "JAX_NUM_CPU_DEVICES": str(devices)}
    command = [sys.executable, *map(str, (program, *words))]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def output_of(process):
    try:
        output = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"
