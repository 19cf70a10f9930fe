"""Catalogue an unlabelled recording: one cluster for each kind of emitter. The one to try first.

    sslspec --config=explore --config.data.path=sweep.csv

Well under a minute on a laptop. The data chooses the number of clusters unless --config.cluster.k is given.
"""

from ml_collections import ConfigDict

from sslspec.configs.base import check_variant, clustering_config


def get_config(variant: str = "") -> ConfigDict:
    check_variant(variant)
    config = clustering_config("explore")
    config.data.max_tiles = 32_768  # scanned for transmissions to learn from
    config.data.max_transmissions = 4096  # kept of those
    config.signature = ConfigDict({"use_iq": True, "linked_tiles": 16})
    config.model = ConfigDict({"name": "signature_net", "learnt_share": 0.25})
    config.method = ConfigDict({"name": "signature_contrast", "temperature": 0.3, "neighbourhood": 0.15})
    config.train.update(steps=200, optimizer="adam", learning_rate=0.02, schedule="cosine")
    config.cluster.update(k=0, max_k=23, separation=1.25)  # the last two hold only while k is 0
    return config
