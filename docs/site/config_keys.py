"""The directive `config-keys`: every key of the packaged configs, with its default and the comment beside it."""

import ast
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from sslspec import configs
from sslspec.methods import method_registry
from sslspec.models import encoder_registry
from sslspec.models.lookup import Registry
from sslspec.runs.config_files import load_config, packaged_configs
from sslspec.runs.folder import flatten
from sslspec.training.settings import TrainSettings

_logger = logging.getLogger(__name__)
_REGISTRIES = {"model": encoder_registry, "method": method_registry}


class ConfigKeys(SphinxDirective):
    """A table for the config that it names, or one for each class that `model.name` or `method.name` can name."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (name,) = self.arguments
        lines = self._classes(name, _REGISTRIES[name]) if name in _REGISTRIES else self._config(name)
        return self.parse_text_to_nodes("\n".join(lines))

    def _config(self, name: str) -> Iterator[str]:
        settings = flatten(load_config(name).to_dict())
        comments = _comments_of_configs(name.partition(":")[0]) | _comments_of_fields(TrainSettings, "train.")
        for key, value in settings.items():
            section, _, last = key.rpartition(".")
            if last == "name" and (registry := _REGISTRIES.get(section.rpartition(".")[2])):
                comments[key] = f"one of the [{registry.kind}s](#{registry.kind}s), which decides the keys beside it"
                comments |= _comments_of_fields(registry.find(value), f"{section}.") if value != "none" else {}
        return self._table(settings, comments)

    def _classes(self, section: str, registry: Registry) -> Iterator[str]:
        for name in registry.paths:
            found = registry.find(name)
            summary = " ".join((sys.modules[found.__module__].__doc__ or "").partition("\n\n")[0].split())
            yield from ("", f"`{section}.name={name}`. {summary}", "")
            if fields := registry.settings(name):
                defaults = {f"{section}.{key}": getattr(found, key, None) for key in fields}
                yield from self._table(defaults, _comments_of_fields(found, f"{section}."))

    def _table(self, settings: dict[str, Any], comments: dict[str, str]) -> Iterator[str]:
        yield from ("| `--config.` | Default | Meaning |", "| --- | --- | --- |")
        for key, value in sorted(settings.items(), key=lambda pair: not pair[0].startswith("data.")):
            if key not in comments:
                _logger.warning("the key %s needs a comment beside its default", key, location=self.get_location())
            text = ",".join(map(str, value)) if isinstance(value, tuple) else "" if value is None else str(value)
            yield f"| `{key}` | {f'`{text}`' if text and key != 'notice' else ''} | {comments.get(key, '')} |"


def _comments_of_fields(owner: type, prefix: str) -> dict[str, str]:
    source = inspect.getsource(owner)
    fields = (node for node in ast.parse(source).body[0].body if isinstance(node, ast.AnnAssign))
    return _comments(source, ((prefix + node.target.id, node.value or node) for node in fields))


def _comments_of_configs(name: str) -> dict[str, str]:
    """The config's own comments outrank those of the files that configs share."""
    comments = {}
    paths = Path(configs.__file__).parent.glob("*.py")
    for path in sorted(paths, key=lambda path: (path.stem == name, path.stem not in packaged_configs(), path)):
        source = path.read_text()
        comments |= _comments(source, _keys_set_in(ast.parse(source)))
    return comments


def _keys_set_in(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.AST]]:
    """Each dotted key, with its value, that is assigned to `config` or stands in a dict."""
    pairs = []
    if isinstance(node, ast.Assign) and (target := ast.unparse(node.targets[0])).startswith("config."):
        pairs = [(target.removeprefix("config."), node.value)]
    elif isinstance(node, ast.Dict):
        named = (pair for pair in zip(node.keys, node.values, strict=True) if isinstance(pair[0], ast.Constant))
        pairs = [(f"{prefix}{key.value}", value) for key, value in named]
    for key, value in pairs:
        yield key, value
        yield from _keys_set_in(value, f"{key}.")
    for child in () if pairs else ast.iter_child_nodes(node):
        yield from _keys_set_in(child, prefix)


def _comments(source: str, values: Iterator[tuple[str, ast.AST]]) -> dict[str, str]:
    lines = source.splitlines()
    beside = ((key, lines[value.end_lineno - 1].partition("  # ")[2]) for key, value in values)
    return {key: comment for key, comment in beside if comment}


def setup(app: Sphinx) -> None:
    app.add_directive("config-keys", ConfigKeys)
