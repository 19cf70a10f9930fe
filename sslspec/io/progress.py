"""Progress bars, on a terminal and only while sslspec's logger is at INFO."""

import logging
import threading
from typing import Any

from tqdm import tqdm

_logger = logging.getLogger(__name__)


class ProgressBar(tqdm):
    def __init__(self, *items: Any, hidden: bool = False, **settings: Any) -> None:
        shown = _logger.isEnabledFor(logging.INFO) and not hidden
        super().__init__(*items, disable=None if shown else True, **settings)


ProgressBar.set_lock(threading.RLock())  # tqdm's own is for several processes, and starts another interpreter
