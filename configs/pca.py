"""The clustering paper's baseline without training: PCA of the pixels, then k-means (B-PCA-20).

    sslspec --config=pca --config.data.path=sweep.csv

Seconds on a laptop. The variant :variance keeps 90% of the variance (B-PCA-2k), and :paper fits on more tiles.
"""

from ml_collections import ConfigDict

from sslspec.configs.base import check_variant
from sslspec.configs.clustering_paper import PAPER_ROWS, paper_config


def get_config(variant: str = "") -> ConfigDict:
    check_variant(variant, "paper", "variance")
    config = paper_config(variant, max_tiles=8192 if variant == "paper" else 2048)
    if variant == "paper":
        config.data.simulated_rows = PAPER_ROWS
    if variant == "variance":
        config.cluster.variance = 0.9
        config.cluster.whiten = False  # most of those components are noise, which whitening would let prevail
    config.notice = f"The paper's PCA baseline, by default fitted on at most {config.data.max_tiles:,} tiles."
    return config
