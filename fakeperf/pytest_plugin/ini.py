"""The settings in pytest's configuration file."""

from contextlib import suppress
from typing import Any, Literal

import pytest

from fakeperf.core.setting_list import SETTINGS, Form

Type = Literal["string", "args", "bool", "int", "float"]

NAMES = [name for name, setting in SETTINGS.items() if setting.form is not Form.TABLES]
_TYPES: dict[Form, Type] = {Form.LIST: "args", Form.SWITCH: "bool"}
_WRONG_TYPE = (TypeError, pytest.UsageError)
_declared: dict[str, tuple[pytest.Parser, str]] = {}


def add_option(parser: pytest.Parser, name: str, summary: str, type_: Type = "string") -> None:
    parser.addini(name, summary, type=type_, default=None)
    _declared[name] = (parser, summary)


def add_settings(parser: pytest.Parser) -> None:
    for name in NAMES:
        setting = SETTINGS[name]
        add_option(parser, f"fakeperf_{name}", setting.help, _TYPES.get(setting.form, "string"))


def read(config: pytest.Config, name: str) -> Any:
    """None if it is not set. In native TOML a value keeps its type, and pytest lets an option declare only one."""
    try:
        return config.getini(name)
    except _WRONG_TYPE:
        parser, summary = _declared[name]
        others: tuple[Type, ...] = ("string", "int", "float")
        for type_ in others:
            parser.addini(name, summary, type=type_, default=None)
            with suppress(*_WRONG_TYPE):
                return config.getini(name)
        raise
