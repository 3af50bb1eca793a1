"""The standard library's JSON, under the names that Salt has."""

from __future__ import annotations

import json
from json import JSONDecoder, load, loads
from typing import Any

__all__ = ["dump", "dumps", "find_json", "load", "loads"]


def dumps(obj: Any, **kwargs: Any) -> str:
    kwargs.setdefault("ensure_ascii", False)
    return json.dumps(obj, **kwargs)


def dump(obj: Any, fp: Any, **kwargs: Any) -> None:
    fp.write(dumps(obj, **kwargs))


def find_json(raw: str) -> Any:
    """The first JSON object or array that starts a line of a program's output."""
    lines = raw.splitlines()
    for index, line in enumerate(lines):
        if line.lstrip().startswith(("{", "[")):
            try:
                return JSONDecoder().raw_decode("\n".join(lines[index:]).lstrip())[0]
            except ValueError:
                continue
    raise ValueError("no JSON was found")
