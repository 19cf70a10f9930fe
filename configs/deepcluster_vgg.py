"""The clustering paper's DeepCluster on VGG11 with batch norm (SSL-VGG-20).

    sslspec --config=deepcluster_vgg --config.data.path=sweep.csv

Minutes on a laptop, where it barely starts to train. The variant :paper runs the published 30 epochs.
"""

from ml_collections import ConfigDict

from sslspec.configs.clustering_paper import trained_config


def get_config(variant: str = "") -> ConfigDict:
    config = trained_config(variant, max_tiles=128, steps=8, batch_size=16, epochs=30)
    config.model = ConfigDict({"name": "vgg11", "size": 224, "widths": (64, 128, 256, 512, 512), "hidden": (4096, 512)})
    config.method = ConfigDict({"name": "deepcluster"})
    return config
