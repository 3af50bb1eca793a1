"""The version of Salt that rocksalt stands in for."""

from __future__ import annotations

from _rocksalt.channel import channel

# Not the grains: in a pillar on the master, those are a minion's.
__version__, _parts = channel.ask("version")
__version_info__: tuple[int, ...] = tuple(_parts)
