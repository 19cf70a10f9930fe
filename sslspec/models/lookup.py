"""From a name in a config or a stored run to a Flax module: one of ours, or outside code as `module:Class`."""

import dataclasses
import pkgutil
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from sslspec.errors import InputError

_WIRING = ("parent", "name", "encoder")  # fields that are no settings


def imported_module(name: str) -> ModuleType:
    """The module of `module:Class`. It is never imported here, as the name may come from a stranger's stored run."""
    module = name.partition(":")[0]
    if sys.modules.get(module) is None:
        raise InputError(
            f"this run uses the outside code {name!r}, which a stored run never imports by itself; if you trust it, "
            f"pass --import={module}, or in Python import {module} first"
        )
    return sys.modules[module]


@dataclasses.dataclass(frozen=True)
class Registry:
    kind: str  # for messages
    base: type
    paths: Mapping[str, str]  # by name, so that a run imports only the module that it uses

    def find(self, name: str) -> Any:
        if name in self.paths:
            return pkgutil.resolve_name(self.paths[name])
        if ":" not in name:
            choices = ", ".join(self.paths)
            raise InputError(f"there is no {self.kind} {name!r}; choose from {choices}, or give module:Class")
        found = vars(imported_module(name)).get(name.partition(":")[2])
        if not (isinstance(found, type) and issubclass(found, self.base)):
            raise InputError(f"{name!r} names no subclass of {self.base.__module__}.{self.base.__name__}")
        return found

    def settings(self, name: str) -> dict[str, dataclasses.Field]:
        fields = dataclasses.fields(self.find(name))
        return {field.name: field for field in fields if field.init and field.name not in _WIRING}

    def build(self, spec: Mapping[str, Any], **wiring: Any) -> Any:
        """The module `spec["name"]`, with the rest of `spec` as its fields."""
        name, known = spec["name"], self.settings(spec["name"])
        given = {key: _hashable(value) for key, value in spec.items() if key != "name"}
        if strangers := sorted(given.keys() - known.keys()):
            own = ", ".join(known) or "none"
            raise InputError(f"the {self.kind} {name!r} has no setting {strangers[0]!r}; it has {own}")
        for key, field in known.items():
            if given.get(key) is None and field.default is field.default_factory is dataclasses.MISSING:
                raise InputError(f"the {self.kind} {name!r} needs a value for its setting {key!r}")
        return self.find(name)(**given, **wiring)


def _hashable(value: Any) -> Any:
    """A spec that has been through JSON holds lists, and a module's fields must be hashable."""
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
