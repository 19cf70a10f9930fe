"""A row of the speed table. Peers import this too, from an environment without sslspec."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path

TINY_VARIABLE = "SSLSPEC_TINY_BENCHMARKS"
TINY = TINY_VARIABLE in os.environ  # sizes that only test the benchmarks themselves

ACCELERATOR_VARIABLE = "SSLSPEC_BENCHMARK_ON_ACCELERATOR"  # asks for sizes that keep one busy
CPU_TIME_VARIABLE = "SSLSPEC_BENCHMARK_CPU_TIME"

# Given a scratch folder, a contender imports and sets up what it needs, and returns the work that is timed.
# The work waits for its device. If it returns text, the table shows that as a note.
Work = Callable[[], object]
Contender = Callable[[Path], Work]


@dataclasses.dataclass(frozen=True)
class Case:
    title: str
    unit: str
    amount: float  # of `unit`, in one call of the work
    ours: Contender
    peers: Mapping[str, Contender]  # as their users would run them; the fastest is the one to beat
    tuned_peers: Mapping[str, Contender] = dataclasses.field(default_factory=dict)  # at their best settings
    compiled_peers: Mapping[str, Contender] = dataclasses.field(default_factory=dict)  # these take minutes to start
    flops: float = 0  # of one call, counted as plain matrix products and convolutions
    prepare: Callable[[Path], None] | None = None  # runs first, in our environment

    @property
    def contenders(self) -> dict[str, Contender]:
        return {"sslspec": self.ours, **self.peers, **self.tuned_peers, **self.compiled_peers}


def torch_settings(set_up: Callable[..., Work]) -> list[dict[str, Contender]]:
    """The three groups of peers, from a contender that takes the settings of `torch_models`."""
    settings = {"PyTorch": {}, "tuned": {"tuned": True}, "tuned and compiled": {"tuned": True, "compiled": True}}
    return [{name: functools.partial(set_up, **setting)} for name, setting in settings.items()]
