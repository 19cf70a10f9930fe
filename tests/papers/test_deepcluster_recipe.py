import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sslspec.activity.scan import scan
from sslspec.errors import InputError
from sslspec.io.examples import ArrayExamples
from sslspec.io.recording import Recording
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.models import build_encoder
from sslspec.papers.deepcluster import recipe as paper
from sslspec.papers.deepcluster.scaling import power_range, scale_tiles
from sslspec.runs.clustering.recipe import Assigned
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext

TINY = {
    "pca": {},
    "deepcluster_rn": {"model.widths": (4, 8), "model.blocks": 1},
    "deepcluster_vgg": {"model.size": 32, "model.widths": (4, 8), "model.hidden": (16,)},
    "deepcluster_vit": {"model.width": 16, "model.depth": 1, "model.heads": 2, "model.mlp_width": 16},
    "autoencoder_rn": {"model.widths": (4, 8), "model.blocks": 1, "model.code_width": 8},
}
KINDS = np.arange(24) % 3


def waterfall(seed=0):
    """One tile across: idle, a carrier and a stripe in turn."""
    tiles = np.random.default_rng(seed).normal(-100, 1, (len(KINDS), 128, 128))
    tiles[KINDS == 1, :, 30:70] += 30
    tiles[KINDS == 2, 40:60] += 20
    return tiles.reshape(-1, 128)


def fit(name, power_db, **overrides):
    settings = {"cluster.k": 3, "cluster.components": 2, "train.epochs": 4, "train.batch_size": 8}
    config = load_config(name, settings | TINY[name.partition(":")[0]] | overrides)
    return paper.fit(config, TileGrid(Recording.from_array(power_db)), TrainingContext())


def assign(model, power_db):
    parts = [model.assign(scanned) for scanned in scan(TileGrid(Recording.from_array(power_db)).bands())]
    return Assigned(*map(np.concatenate, zip(*parts, strict=True)))


@pytest.mark.parametrize("name", TINY)
def test_every_config_separates_plain_kinds_and_restores(name, tmp_path):
    fitted = fit(name, waterfall())
    found = assign(fitted.model, waterfall(seed=1))
    assert adjusted_rand_score(found.cluster, KINDS) == 1
    assert not found.novel.any()
    assert (fitted.metrics["parameters"] > 0) == (name != "pca") == bool(fitted.history)
    assert fitted.metrics["explained_variance"][-1] == pytest.approx(1, abs=1e-4)

    fitted.model.save().write(tmp_path)
    restored = assign(paper.restore(SavedModel.read(tmp_path)), waterfall(seed=1))
    np.testing.assert_array_equal(restored.features, found.features)


@pytest.mark.parametrize(("subtract_floor", "novel"), [(True, [6]), (False, [0, 6])])
def test_a_tile_unlike_any_other_is_novel_but_a_change_of_gain_is_subtracted(subtract_floor, novel):
    strange, squares = waterfall(seed=1), np.arange(128) // 16
    strange[:128] += 30
    strange[6 * 128 : 7 * 128] += 30 * ((squares[:, None] + squares) % 2)
    model = fit("pca", waterfall(), **{"data.subtract_floor": subtract_floor}).model
    assert np.flatnonzero(assign(model, strange).novel).tolist() == novel


def test_the_default_clusters_every_layers_maxima_and_the_papers_recipe_the_pooled_vector():
    features = fit("deepcluster_rn", waterfall(), **{"train.epochs": 0, "train.steps": 0}).model.features
    tiles = np.random.default_rng(0).random((2, 128, 128), np.float32)
    encoded = build_encoder(features.spec).apply(features.variables, tiles, train=False)
    np.testing.assert_allclose(features(tiles), np.hstack([np.max(layer, 1) for layer in encoded.tokens]), atol=1e-2)
    assert not load_config("deepcluster_rn:paper", {}).cluster.peaks


def test_the_variance_variant_keeps_the_fewest_components_that_explain_it():
    metrics = fit("pca:variance", np.random.default_rng(0).normal(size=(24 * 128, 128))).metrics
    kept, explained = metrics["components"], metrics["explained_variance"]
    assert explained[kept - 2] < 0.9 <= explained[kept - 1]


def test_the_sample_is_bounded_and_follows_the_seed():
    first, again, other = (fit("pca", waterfall(), seed=seed, **{"data.max_tiles": 12}) for seed in (0, 0, 1))
    assert first.metrics["fitted_tiles"] == 12
    np.testing.assert_array_equal(first.model.pca.mean, again.model.pca.mean)
    assert not np.array_equal(first.model.pca.mean, other.model.pca.mean)


@pytest.mark.parametrize(
    ("power_db", "k"), [(waterfall()[:300, :50], 1), (np.zeros((128 * 30, 128)), 1), (waterfall()[:768], 3)]
)
def test_few_or_equal_tiles_make_fewer_clusters_with_a_note(power_db, k, caplog):
    model = fit("pca", power_db, **{"cluster.k": 23}).model
    assert model.k == k
    assert "23 clusters" in caplog.text
    assert np.isfinite(assign(model, power_db).features).all()


def test_missing_values_take_their_bins_mean_or_their_tiles():
    tiles = np.array([[[-90, -50, np.nan], [np.nan, -30, np.nan]], np.full((2, 3), np.nan)])
    expected = [[[0.1, 0.5, 1.3 / 3], [0.1, 0.7, 1.3 / 3]], np.zeros((2, 3))]
    np.testing.assert_allclose(scale_tiles(tiles, (-100, 0)), expected, atol=1e-6)


@pytest.mark.parametrize(
    "overrides", [{"cluster.k": 0}, {"cluster.components": 0}, {"cluster.variance": 90}, {"cluster.peaks": True}]
)
def test_impossible_settings_are_refused_by_name(overrides):
    with pytest.raises(InputError, match=next(iter(overrides))):
        fit("pca", waterfall(), **overrides)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("deepcluster_rn", "model.widths", (0,)),
        ("deepcluster_vgg", "model.widths", ()),
        ("deepcluster_vgg", "model.size", 2),
    ],
)
def test_impossible_models_are_refused_by_name(name, key, value):
    with pytest.raises(InputError, match=key):
        fit(name, waterfall(), **{key: value})


def test_the_range_holds_every_tile_but_a_dropout():
    tiles = np.random.default_rng(0).uniform(-110, -100, (200, 8, 8)).astype(np.float32)
    tiles[:, 0, 0], tiles[3, 1, 1], tiles[4, 1, 1], tiles[5] = -133, -47, -300, np.nan
    assert power_range(ArrayExamples(x=tiles)) == (-133, -47)
