"""Reading a beacon's configuration, which is a list of small dictionaries."""

from __future__ import annotations

from collections.abc import Container
from typing import Any


def list_to_dict(config: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for item in config for key, value in item.items()}


def remove_hidden_options(config: list[dict[str, Any]], whitelist: Container[str]) -> list[dict[str, Any]]:
    config[:] = [item for item in config if all(key in whitelist or not key.startswith("_") for key in item)]
    return config
