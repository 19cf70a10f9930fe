"""As a program: the launcher on one of two hosts, doing the scenario that --config names in place of a job."""

import signal
import sys
import time

import jax
import numpy as np
import psutil
from jax._src.clusters import ClusterEnv
from jax.sharding import Mesh

from sslspec import cli
from sslspec.cli import commands
from sslspec.errors import InputError
from sslspec.ops import feature_clusters, kmeans
from sslspec.training import hosts, sharding


def gathered(rows):
    return np.asarray(sharding.AllDevices().compile_for_rows(lambda rows: rows + 0)(rows))


def open_connections():
    return {(link.laddr, link.raddr) for link in psutil.Process().net_connections()}


def unlike_hosts():
    """The second is slow, and its fits come out otherwise."""
    connections = open_connections()
    if not hosts.is_first():
        time.sleep(2)
        fit_pca, best_centroids = feature_clusters.fit_pca, kmeans._best_centroids
        feature_clusters.fit_pca = lambda features, components: fit_pca(features[:50], components)
        kmeans._best_centroids = lambda *arguments: best_centroids(*arguments)[::-1]
    features = gathered(np.random.default_rng(0).normal(size=(256, 6)).astype(np.float32))
    assert open_connections() == connections, "Gloo waits only 30 s to connect, so that must be done on joining"
    pca, centroids, labels = feature_clusters.cluster_features(
        jax.random.key(0), features, 3, 2, whiten=True, restarts=1, workers=sharding.AllDevices()
    )
    return [f"result {pca.axes.tolist()} {centroids.tolist()} {labels.tolist()}"]


def interleaved_devices():
    mesh = Mesh(np.array(jax.devices())[[2, 3, 0, 1]], ("batch",))
    sharding.mesh = lambda: mesh
    return [f"result {gathered(np.arange(8)).tolist()}"]


def failure_on(host, fail):
    if hosts.index() == host:
        fail()
    return [str(gathered(np.arange(8)))]


def bad_input():
    raise InputError("sweep.csv does not exist")


SCENARIOS = {
    "unlike_hosts": unlike_hosts,
    "interleaved_devices": interleaved_devices,
    "first_fails": lambda: failure_on(0, bad_input),
    "second_preempted": lambda: failure_on(1, lambda: signal.raise_signal(signal.SIGTERM)),
}


def run(arguments):
    with commands._all_hosts(arguments):
        return SCENARIOS[arguments.config]()


if __name__ == "__main__":
    ClusterEnv._cluster_types.clear()  # detection may ask a cloud's metadata server
    cli.COMMANDS["train"] = commands.Command(run, (), ("config", "workdir", *commands._HOST_FLAGS))
    cli.main([*sys.argv[1:], "--workdir=unused"])
