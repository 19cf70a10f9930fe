"""SGSSC as published: a ViT-1D learns to predict spectra, and token attention classifies from few labels.

    sslspec --config=sgssc          # 22,000 simulated frames, a few minutes on a CPU
    sslspec --config=sgssc:paper    # 220,000 frames and 500 epochs

docs/sgssc.md has the results, and a command for each of the paper's experiments.
"""

from ml_collections import ConfigDict

from sslspec.configs.base import check_variant, classification_config


def get_config(variant: str = "") -> ConfigDict:
    check_variant(variant, "paper")
    config = classification_config("paper")
    config.data.frame_length = 128
    # The defaults of both are the paper's. `sslspec configs --config=sgssc` lists them.
    config.model = ConfigDict({"name": "vit"})
    config.method = ConfigDict({"name": "sgssc"})
    config.train.update(optimizer="adam", learning_rate=1e-4, batch_size=64, steps=3000)
    config.probe = ConfigDict(
        {
            # Of attention, linear and finetune. The protocol scores each; the first is the one that is saved.
            "kinds": ("attention", "linear"),
            "learning_rate": 0.06,
            "batch_size": 64,
            "steps": 400,
            "penalties": (0.5, 2.0, 8.0),
        }
    )
    config.finetune = ConfigDict(
        {"optimizer": "adam", "learning_rate": 3e-4, "schedule": "cosine", "batch_size": 64, "steps": 300}
    )
    # For fully labelled data. `labels` takes counts or fractions; empty means the paper's. 0 repeats: use every label.
    config.protocol = ConfigDict({"labels": (), "repeats": 5})
    if variant == "paper":
        config.data.simulated_frames = 220_000
        config.train.epochs = 500
    else:
        config.notice = (
            "This is a laptop's size; --config=sgssc:paper selects the published 220,000 frames and 500 epochs."
        )
    return config
