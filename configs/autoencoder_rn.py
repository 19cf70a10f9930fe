"""The clustering paper's autoencoder baseline on ResNet18 (B-AE-20).

    sslspec --config=autoencoder_rn --config.data.path=sweep.csv

Minutes on a laptop. The variant :paper runs the published 200 epochs.
"""

from ml_collections import ConfigDict

from sslspec.configs.clustering_paper import trained_config


def get_config(variant: str = "") -> ConfigDict:
    config = trained_config(variant, max_tiles=1024, steps=64, batch_size=32)
    config.model = ConfigDict({"name": "resnet18", "code_width": 256})
    config.method = ConfigDict({"name": "autoencoder"})
    return config
