"""The clustering paper's main model: DeepCluster on ResNet18 (SSL-RN-20).

    sslspec --config=deepcluster_rn --config.data.path=sweep.csv

Minutes on a laptop. The variant :paper runs the published 200 epochs.
"""

from ml_collections import ConfigDict

from sslspec.configs.clustering_paper import trained_config


def get_config(variant: str = "") -> ConfigDict:
    config = trained_config(variant, max_tiles=1024, steps=320, batch_size=32)
    config.model = ConfigDict({"name": "resnet18"})
    config.method = ConfigDict({"name": "deepcluster"})
    config.cluster.peaks = variant != "paper"
    return config
