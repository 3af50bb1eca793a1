"""A returner's settings."""

from __future__ import annotations

from typing import Any

from _rocksalt.functions import salt


def get_returner_options(
    virtualname: str | None = None, ret: Any = None, attrs: dict[str, str] | None = None, **kwargs: Any
) -> dict[str, Any]:
    """`attrs` has, for each key of the result, the setting's name after `VIRTUALNAME.`."""
    option, ret, defaults = salt["config.option"], ret or {}, kwargs.get("defaults") or {}

    def setting(prefix: str, name: str) -> Any:
        flat, block = option(f"{prefix}.{name}"), option(prefix)
        return block.get(name, flat) if isinstance(block, dict) else flat

    found = {}
    for key, name in (attrs or {}).items():
        choices = [setting(f"{ret['ret_config']}.{virtualname}", name)] if ret.get("ret_config") else []
        value = next((each for each in (*choices, setting(str(virtualname), name)) if each not in (None, "")), None)
        if value is not None or key in defaults:
            found[key] = defaults[key] if value is None else value
    profile = option(found[kwargs["profile_attr"]]) if kwargs.get("profile_attr") in found else None
    if profile:
        found.update({key: profile.get(f"{virtualname}.{name}") for key, name in kwargs["profile_attrs"].items()})
    return {**found, **ret.get("ret_kwargs", {})}
