"""SGSSC as published: a ViT-1D learns to predict spectra, and token attention classifies from few labels.

    sslspec --config=sgssc          # 22,000 simulated frames, a few minutes on a CPU
    sslspec --config=sgssc:paper    # 220,000 frames and 500 epochs

docs/sgssc.md has the commands for the paper's experiments, and docs/results.md their results.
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
            "kinds": ("attention", "linear"),  # of attention, linear and finetune; each is scored, and the first saved
            "learning_rate": 0.06,  # Adam's, before its cosine decay
            "batch_size": 64,  # labelled rows in a step
            "steps": 400,  # the length of a probe's training
            "penalties": (0.5, 2.0, 8.0),  # the L2 penalties to choose from
        }
    )
    config.finetune = ConfigDict(
        {
            "optimizer": "adam",  # adam, adamw or sgd
            "learning_rate": 3e-4,  # its peak, under a schedule
            "schedule": "cosine",  # of the learning rate: constant or cosine
            "batch_size": 64,  # labelled rows in a step
            "steps": 300,  # the length of fine-tuning
        }
    )
    config.protocol = ConfigDict(
        {
            "labels": (),  # counts or fractions to draw from fully labelled data; empty: the paper's
            "repeats": 5,  # draws of those labels; 0: use every label
        }
    )
    if variant == "paper":
        config.data.simulated_frames = 220_000
        config.train.epochs = 500
    else:
        config.notice = (
            "This is a laptop's size; --config=sgssc:paper selects the published 220,000 frames and 500 epochs."
        )
    return config
