"""adpipe.toml, as defaults for the commands' arguments."""

import os
from collections.abc import Iterable
from typing import Any

import click

from adpipe.errors import InputError
from adpipe.privacy import without_secrets

DEFAULT_FILE = "adpipe.toml"


def read_defaults(ctx: click.Context, group: click.Group, path: str | None) -> dict[str, Any]:
    """click's `default_map` for the command that is about to run.

    A top-level key serves every command that has it. A table serves one command, and wins.
    """
    path = path or (DEFAULT_FILE if os.path.isfile(DEFAULT_FILE) else None)
    if path is None or ctx.invoked_subcommand is None:
        return {}
    file, document = _read_toml(path)
    commands = group.list_commands(ctx)

    def parameters(command: str) -> dict[str, click.Parameter]:
        return _by_key(group.get_command(ctx, command))

    tables = {name: table for name, table in document.items() if isinstance(table, dict)}
    for name in tables.keys() - commands:
        raise _unknown(
            f"{file}: unknown table [{name}]; tables are named after commands", name, commands
        )
    own = {name: _defaults(f"{file}, [{name}]", tables[name], parameters(name)) for name in tables}

    running = parameters(ctx.invoked_subcommand)
    shared = {key: value for key, value in document.items() if key not in tables}
    for key in shared:
        if _dashed(key) not in running and not any(_dashed(key) in parameters(c) for c in commands):
            known = (other for command in commands for other in parameters(command))
            raise _unknown(f"{file}: unknown key {key!r}", key, known)
    shared = {key: value for key, value in shared.items() if _dashed(key) in running}
    defaults = _defaults(file, shared, running) | own.get(ctx.invoked_subcommand, {})
    return {ctx.invoked_subcommand: defaults}


def _read_toml(path: str) -> tuple[str, dict[str, Any]]:
    import tomllib

    from adpipe.inputs.text_files import read_text
    from adpipe.store.location import Location

    location = Location.of(path)
    try:
        return str(location), tomllib.loads(read_text(location))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{location}: not valid TOML: {error}") from None


def _by_key(command: click.Command | None) -> dict[str, click.Parameter]:
    """Keys are spelled as --help shows the flags and arguments."""
    keys: dict[str, click.Parameter] = {}
    for parameter in command.params if command else ():
        if isinstance(parameter, click.Argument):
            names = [parameter.name or "", (parameter.metavar or "").lower()]
        else:
            names = [flag[2:] for flag in parameter.opts if flag.startswith("--")]
        keys |= {_dashed(name): parameter for name in names if name[:1].isalpha()}
    return keys


def _dashed(key: str) -> str:
    return key.replace("_", "-")


def _defaults(
    where: str, settings: dict[str, Any], parameters: dict[str, click.Parameter]
) -> dict[str, Any]:
    defaults = {}
    for key, value in settings.items():
        parameter = parameters.get(_dashed(key))
        if parameter is None:
            raise _unknown(f"{where}: unknown key {key!r}", key, parameters)
        if parameter.name in defaults:
            raise InputError(f"{where}: {key!r} is set twice")
        try:
            defaults[str(parameter.name)] = _value(parameter, value)
        except click.BadParameter as error:
            cause = without_secrets(error.message, *map(str, _items(value)))
            raise InputError(f"{where}: {key}: {cause}") from None
    return defaults


def _items(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def _value(parameter: click.Parameter, value: Any) -> Any:
    if parameter.multiple or parameter.nargs != 1:
        return [_checked(parameter, item) for item in _items(value)]
    comma_separated = "," in (parameter.metavar or parameter.type.name)
    if comma_separated and type(value) is list and all(type(item) is str for item in value):
        value = ",".join(value)
    return _checked(parameter, value)


def _checked(parameter: click.Parameter, value: Any) -> Any:
    kinds: tuple[type, ...]
    match parameter.type:
        case click.types.BoolParamType():
            kinds, wanted = (bool,), "true or false, without quotes"
        case click.types.IntParamType():
            kinds, wanted = (int,), "a whole number, without quotes"
        case click.types.FloatParamType():
            kinds, wanted = (int, float), "a number, without quotes"
        case _:
            kinds, wanted = (str,), "text in quotes"
    if type(value) not in kinds:
        from adpipe.inputs.text_files import quoted

        raise click.BadParameter(f"expected {wanted}, not {quoted(value)}")
    if value == "":
        raise click.BadParameter("is empty; leave the key out instead")
    # Converted now only so that a wrong choice or range is reported with the file's name.
    parameter.type.convert(value, parameter, None)
    return value


def _unknown(message: str, word: str, known: Iterable[str]) -> InputError:
    from adpipe.inputs.text_files import suggestion

    return InputError(message + suggestion(_dashed(word).lower(), known))
