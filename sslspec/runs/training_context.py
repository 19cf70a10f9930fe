"""What a recipe may use besides its config and data."""

import dataclasses
from pathlib import Path

from ml_collections import ConfigDict

from sslspec.io.bucket import local_run
from sslspec.io.saved_model import SavedModel


@dataclasses.dataclass(frozen=True)
class TrainingContext:
    training_folder: Path | None = None  # for checkpoints; under an estimator there is none
    pretrained: SavedModel | None = None

    @classmethod
    def for_config(cls, config: ConfigDict, training_folder: Path | None = None) -> "TrainingContext":
        return cls(training_folder, SavedModel.read(local_run(config.pretrained)) if config.pretrained else None)
