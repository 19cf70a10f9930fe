"""Short digests that change whenever a file or a setting does."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def fingerprint(settings: Any, files: Iterable[Path] = ()) -> str:
    """Digest JSON-like `settings` and the content of `files`. Sizes and times of change would miss an edit in place."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:20]
