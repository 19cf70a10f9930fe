"""Catalogue an unlabelled recording: every transmission, its kind and its emitter. The one to try first.

    sslspec --config=explore --config.data.path=sweep.csv

Well under a minute on a laptop. The data chooses the number of clusters unless --config.cluster.k is given.
"""

from ml_collections import ConfigDict

from sslspec.configs.base import check_variant, clustering_config


def get_config(variant: str = "") -> ConfigDict:
    check_variant(variant)
    config = clustering_config("explore")
    config.data.max_transmissions = 4096  # exemplars that the model keeps; every transmission is found and named
    config.signature = ConfigDict({"use_iq": True})  # tell kinds by their IQ samples, where there are any
    config.cluster.k = 0
    config.cluster.max_k = 1000  # the most clusters that the data may choose
    config.cluster.separation = 1.25  # how far apart kinds must be, while `cluster.k` is 0; raise it for fewer
    return config
