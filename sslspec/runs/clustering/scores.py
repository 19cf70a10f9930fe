"""A catalogue's figures for `metrics.json`."""

import logging
from typing import Any

import numpy as np

from sslspec.evaluation import clusterability, detection
from sslspec.evaluation.cluster_statistics import cluster_statistics
from sslspec.io.boxes import Boxes
from sslspec.results.catalogue import Catalogue
from sslspec.results.names import Names

_logger = logging.getLogger(__name__)


def evaluate(catalogue: Catalogue, names: Names, occupancy_per_tile: bool, boxes: Boxes | None) -> dict[str, Any]:
    """Headline figures are plain numbers at the top level, where `sslspec sweep` finds them."""
    cluster = catalogue.cluster
    occupied = names.tile_occupancy(cluster, catalogue.detected, occupancy_per_tile)
    return {
        "tiles": len(cluster),
        **({} if catalogue.transmissions is None else {"transmissions": len(catalogue.transmissions)}),
        "clusters": len(np.unique(cluster[cluster >= 0])),
        "occupied_share": float(occupied.mean()),
        "unknown_share": float((cluster < 0).mean()),
        **(_against_boxes(catalogue, occupied, boxes) if boxes is not None else {}),
        "cluster_statistics": cluster_statistics(cluster, catalogue.distance, catalogue.image_mse),
    }


def clusterability_scores(catalogue: Catalogue) -> dict[str, float]:
    """They judge a fit, so a prediction has none."""
    tiles, points = catalogue.uniform_features
    known = catalogue.cluster[tiles] >= 0
    points, cluster = points[known], catalogue.cluster[tiles[known]]
    if len(points) < 3:
        return {}
    silhouette = clusterability.silhouette(points, cluster)
    return {
        "sampled_tiles": len(points),
        "hopkins": clusterability.hopkins(points, catalogue.seed),
        "silhouette": silhouette.over_clusters,
        "silhouette_over_tiles": silhouette.over_points,
        "davies_bouldin": clusterability.davies_bouldin(points, cluster),
    }


def _against_boxes(catalogue: Catalogue, occupied: np.ndarray, boxes: Boxes) -> dict[str, Any]:
    truth = detection.tile_truth(catalogue.grid, boxes)
    if not truth.labelled.any():
        _logger.warning("No tile lies wholly within the labelled time, so detection is not scored.")
        return {}
    detectors = {"this run": occupied} | detection.baseline_detections(catalogue.grid, truth)
    scores = {name: detection.detection_scores(truth, found) for name, found in detectors.items()}
    return {
        "labelled_tiles": int(truth.labelled.sum()),
        **{f"detection_{name}": value for name, value in scores["this run"].items()},
        **detection.naming_scores(truth, catalogue.cluster),
        "detection": scores,
    }
