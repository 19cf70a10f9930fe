"""The sections of the clustering page that do not depend on the clusters' names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sslspec.evaluation.clusterability import explained_variance, vat
from sslspec.report import figures
from sslspec.report.page import Section, section
from sslspec.results.catalogue import Catalogue

_PICTURED_TILES = 256


def sections(catalogue: Catalogue, history: Sequence[Mapping[str, float]], metrics: Mapping[str, Any]) -> list[Section]:
    diagnostics = [
        _explained_variance(catalogue, metrics),
        *_vat(catalogue),
        *_clusterability(catalogue, metrics),
        *_statistics(metrics),
    ]
    about = "As in the clustering paper. They tell how distinct the clusters are, not whether they match emitters."
    return [
        section("Against the labels", _detection(metrics)),
        section("Training", figures.training_curves(history), folded=True),
        section("Diagnostics", diagnostics, about, folded=True),
    ]


def _detection(metrics: Mapping[str, Any]) -> list[figures.Figure]:
    if "detection" not in metrics:
        return []
    rows = [
        {"Detector": name, "Precision": scores["precision"], "Recall": scores["recall"], "F1": scores["f1"]}
        for name, scores in metrics["detection"].items()
    ]
    note = (
        f"Over the {metrics['labelled_tiles']:,} tiles that lie wholly in labelled time. "
        "A tile is active if any box overlaps it. Later edits to names.csv do not change this table."
    )
    tables = [figures.table("Detection of transmissions", rows, note)]
    if "named_accuracy" in metrics:
        note = "Each cluster takes the name of its commonest kind; named accuracy is then the mean recall over kinds."
        row = {"Named accuracy": metrics["named_accuracy"], "NMI": metrics["nmi"]}
        tables.append(figures.table("Clusters against kinds of emitter", [row], note))
    return tables


def _clusterability(catalogue: Catalogue, metrics: Mapping[str, Any]) -> list[figures.Figure]:
    if "hopkins" not in metrics:
        return []
    rows = [
        {"Measure": "Hopkins", "Value": metrics["hopkins"], "Reading": "0 is clustered, 0.5 uniform"},
        {"Measure": "Silhouette, mean over clusters", "Value": metrics["silhouette"], "Reading": "1 is best"},
        {"Measure": "Silhouette, mean over tiles", "Value": metrics["silhouette_over_tiles"], "Reading": "1 is best"},
        {"Measure": "Davies-Bouldin", "Value": metrics["davies_bouldin"], "Reading": "0 is best"},
    ]
    note = f"On a seeded sample of {metrics['sampled_tiles']:,} tiles."
    points = catalogue.uniform_features.values
    if (blank := (~points.any(axis=1)).mean()) > 0:
        note += f" {blank:.0%} of them have no features but zeros, and so form a perfect cluster that flatters these."
    return [figures.table("Clusterability", rows, note)]


def _vat(catalogue: Catalogue) -> list[figures.Figure]:
    points = catalogue.uniform_features.values[:_PICTURED_TILES]
    note = f"Distances in a seeded sample of {len(points)} tiles; a cluster is a dark square on the diagonal."
    return [
        figures.heatmap(title, "Tile", "Tile", "Distance", matrix, dark_is_low=True, note=note)
        for title, matrix in zip(("VAT", "iVAT"), vat(points), strict=True)
    ]


def _statistics(metrics: Mapping[str, Any]) -> list[figures.Figure]:
    rows = [
        {
            "Cluster": row["cluster"],
            "Tiles": row["tiles"],
            "Size %": 100 * row["share"],
            "Distance from centre": row["distance_mean"],
            "Its spread": row["distance_std"],
            "Image MSE": row["image_mse"],
        }
        for row in metrics.get("cluster_statistics", ())
    ]
    note = "Image MSE is from the cluster's average tile, with the recording's range scaled to 0..1."
    return [figures.table("Cluster statistics", rows, note)] if rows else []


def _explained_variance(catalogue: Catalogue, metrics: Mapping[str, Any]) -> figures.Figure:
    cumulative, note = metrics.get("explained_variance"), "Of the features before their reduction."
    if cumulative is None:
        points = catalogue.uniform_features.values[:_PICTURED_TILES]
        cumulative = np.cumsum(explained_variance(points))
        note = f"Of the clustered features, on a seeded sample of {len(points)} tiles."
    curve = figures.series("", np.arange(len(cumulative)) + 1, 100 * np.asarray(cumulative))
    return figures.lines("Explained variance", "Components", "%", [curve], y_range=[0, 100], log_x=True, note=note)
