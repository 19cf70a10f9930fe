"""What the clustering paper's five configs share."""

from ml_collections import ConfigDict

from sslspec.configs.base import check_variant, clustering_config

PAPER_ROWS = 423_904 // 8 * 128  # its tiles, eight across


def paper_config(variant: str, *, max_tiles: int) -> ConfigDict:
    config = clustering_config("paper")
    config.data.max_tiles = max_tiles  # the model is fitted on a sample of at most this many; 0 takes all
    config.data.subtract_floor = variant != "paper"  # take the noise floor out of each tile, and blank mere noise
    config.cluster.components = 20  # that PCA keeps before k-means
    config.cluster.variance = 0.0  # if given, the final PCA keeps this share of the variance instead
    config.cluster.whiten = True  # give those components equal variance
    config.cluster.peaks = False  # the final clustering reads each layer's maxima, and not the last one's means
    config.cluster.restarts = 100  # of k-means; the best wins
    return config


def trained_config(variant: str, *, max_tiles: int, steps: int, batch_size: int = 128, epochs: int = 200) -> ConfigDict:
    """The authors' optimiser. `max_tiles`, `steps` and `batch_size` suit a laptop; `epochs` is the paper's length."""
    check_variant(variant, "paper")
    config = paper_config(variant, max_tiles=max_tiles)
    config.train.weight_decay = 1e-5
    if variant == "paper":
        config.data.max_tiles = 0
        config.data.simulated_rows = PAPER_ROWS
        config.train.epochs = epochs
        config.notice = f"The published size and length: {epochs} epochs on every tile. This needs a GPU, and hours."
    else:
        config.train.steps = steps
        config.train.batch_size = batch_size
        config.notice = (
            f"The paper's model and optimiser, by default for a laptop's {steps} steps of {batch_size} on at most "
            f"{max_tiles:,} tiles. The variant :paper runs the published {epochs} epochs on every tile."
        )
    return config
