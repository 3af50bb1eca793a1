"""Running functions on minions, from the master, or on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from _rocksalt.functions import native, salt


class LocalClient:
    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __enter__(self) -> LocalClient:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def cmd(self, tgt: Any, fun: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return native("runners", "salt.execute", built_in=True)(tgt, fun, *args, **kwargs)

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        yield from ({minion: job} for minion, job in self.cmd(*args, full_return=True, **kwargs).items())

    def cmd_async(self, *args: Any, **kwargs: Any) -> Any:
        return self.cmd(*args, asynchronous=True, **kwargs)


def get_local_client(*_: Any, **__: Any) -> LocalClient:
    return LocalClient()


class Caller:
    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        return salt[fun](*args, **kwargs)

    function = cmd
