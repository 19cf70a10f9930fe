"""The clustering paper's DeepCluster on a Vision Transformer (SSL-ViT-20).

    sslspec --config=deepcluster_vit --config.data.path=sweep.csv

Minutes on a laptop. The variant :paper runs the published 200 epochs.
"""

from ml_collections import ConfigDict

from sslspec.configs.clustering_paper import trained_config


def get_config(variant: str = "") -> ConfigDict:
    config = trained_config(variant, max_tiles=1024, steps=64)
    config.model = ConfigDict(
        {"name": "vit", "patch": (64, 64), "width": 1024, "depth": 6, "heads": 16, "mlp_width": 2048}
    )
    config.method = ConfigDict({"name": "deepcluster"})
    return config
