"""From a command's words to its arguments. absl reads the flags, and ml_collections those of the config."""

import dataclasses
import re
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict, config_flags

from sslspec.errors import InputError
from sslspec.runs.components import NAME_KEYS, import_module
from sslspec.runs.config_files import check_key, nearest_hint, parse_value
from sslspec.runs.folder import flatten

_COMMON_KEYS = ("seed", "data.path", "cluster.k", "train.epochs", "train.max_minutes")
_DEFINERS: dict[type, Callable[..., Any]] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
    list: flags.DEFINE_multi_string,
}


@dataclasses.dataclass
class Arguments:
    """Every command's flags. A field's type decides how its flag is read."""

    overrides: dict[str, Any] = dataclasses.field(default_factory=dict)  # of --config.KEY=VALUE, by dotted key
    exit_code: int = 0  # no flag: a command that did its work may set it
    config: str = ""
    workdir: str = ""
    model: str = ""
    input: str = ""
    output: str = ""
    count: int = 50
    learn_minutes: float = 0.0
    on_event: str = ""
    mqtt: str = ""
    keep_iq_mb: float = 0.0
    end_after_seconds: float = float("inf")
    fail_on_events: bool = False
    port: int = 0
    occupancy: bool = False
    transmission: int | None = None
    grid: list = dataclasses.field(default_factory=list)
    distributed: bool = False
    coordinator: str | None = None
    processes: int | None = None
    process_id: int | None = None


@dataclasses.dataclass(frozen=True)
class Command:
    run: Callable[[Arguments], list[str]]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    settings: Callable[[Arguments], ConfigDict] | None = None  # the config whose keys --config.KEY may set


def parse(words: list[str], commands: Mapping[str, Command]) -> tuple[Command, Arguments]:
    """The command that `words` name, which is `train` if they start with a flag, and its arguments."""
    try:
        words = flags.FlagValues().read_flags_from_files(words)
    except (flags.Error, UnicodeDecodeError) as error:
        raise InputError(f"cannot read the --flagfile: {str(error).rpartition('flagfile: ')[2]}") from None
    name, words = (words[0], words[1:]) if words and not words[0].startswith("-") else ("train", words)
    if name not in commands:
        raise InputError(f"there is no command {name!r}{nearest_hint(name, commands) or '; see --help'}")
    command = commands[name]
    known = command.required + command.optional
    try:
        arguments, rest = _read_flags(known, _import_modules(words))
        missing = [flag for flag in command.required if not getattr(arguments, flag)]
        if command.settings and not missing:
            arguments.overrides = _read_names(rest)
            arguments.overrides = _read_overrides(command.settings(arguments), rest) if rest else {}
        else:  # a mistyped flag is the likelier cause of a missing one
            _refuse_strays(flags.FlagValues(), [word for word in rest if not (missing and "config." in word)])
    except flags.UnrecognizedFlagError as error:
        keys = [f"config.{key}" for key in _COMMON_KEYS if "config" in command.required]
        hint = nearest_hint(error.flagname, [*known, *keys], "--")
        raise InputError(f"{name} has no flag --{error.flagname}{hint or '; see --help'}") from None
    except flags.Error as error:
        raise InputError(str(error).removeprefix("flag ")) from None
    if missing:
        raise InputError(f"{name} needs --{missing[0]}; see --help")
    return command, arguments


def _import_modules(words: list[str]) -> list[str]:
    """Act on every --import, which any command takes, and return the other words."""
    values = flags.FlagValues()
    modules = flags.DEFINE_multi_string("import", [], "outside code", flag_values=values)
    rest = values(["sslspec", *words], known_only=True)[1:]
    for module in modules.value:
        import_module(module)
    return rest


def _read_names(words: list[str]) -> dict[str, Any]:
    """The overrides that choose the method and the encoder, which decide what other keys there are."""
    values = flags.FlagValues()
    names = {key: flags.DEFINE_string(f"config.{key}", None, key, flag_values=values) for key in NAME_KEYS}
    values(["sslspec", *words], known_only=True)
    return {key: name.value for key, name in names.items() if name.present}


def _read_flags(known: tuple[str, ...], words: list[str]) -> tuple[Arguments, list[str]]:
    """The `known` flags, and the words that are left."""
    values, types = flags.FlagValues(), typing.get_type_hints(Arguments)
    for flag in known:
        kind = next(iter(typing.get_args(types[flag])), types[flag])  # of `int | None`, the int
        _DEFINERS[kind](flag, None, flag, flag_values=values)
    rest = values(["sslspec", *words], known_only=True)[1:]
    return Arguments(**{flag: _expand_home(values[flag].value) for flag in known if values[flag].present}), rest


def _read_overrides(config: ConfigDict, words: list[str]) -> dict[str, Any]:
    for word in words:  # ml_collections answers a typo with a bare KeyError
        if found := re.match(r"--?(?:no)?config\.([^=[]*)", word):
            check_key(config, found[1])
    for kind in (bool, int, float, list):  # its own parsers refuse 1e6 for a whole number, and every list
        config_flags.register_flag_parser_for_type(kind, _ValueParser(kind))
    _tuples_to_lists(config)
    values, argv = flags.FlagValues(), ["sslspec", *words]
    try:
        config_flags.DEFINE_config_dict("config", config, flag_values=values, sys_argv=argv)
        _refuse_strays(values, words)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError):
        indexed = ", ".join(word.partition("=")[0] for word in words if "[" in word.partition("=")[0])
        raise InputError(f"{indexed} is no element of a tuple here; see sslspec configs --config=NAME") from None
    settings = flatten(config.to_dict())
    keys = [key.partition("[")[0] for key in config_flags.get_override_values(values["config"])]
    return {key: _expand_home(settings[key]) for key in keys}


class _ValueParser(flags.ArgumentParser):
    def __init__(self, kind: type) -> None:
        self._kind = kind

    def parse(self, argument: str) -> Any:
        return parse_value(argument, self._kind)


def _tuples_to_lists(config: ConfigDict) -> None:
    """ml_collections sets `widths[0]` only in a list."""
    for key, value in config.items():
        if isinstance(value, ConfigDict):
            _tuples_to_lists(value)
        elif isinstance(value, tuple):
            del config[key]
            config[key] = list(value)


def _refuse_strays(values: flags.FlagValues, words: list[str]) -> None:
    if strays := values(["sslspec", *words])[1:]:
        raise InputError(f"{strays[0]!r} belongs to no flag; put a glob or a name with spaces in quotes")


def _expand_home(value: Any) -> Any:
    # A shell leaves the ~ of --flag=~/file as it is.
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value
