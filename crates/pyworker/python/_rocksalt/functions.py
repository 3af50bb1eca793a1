"""`__salt__`, `__states__`, `__utils__` and their kin."""

from __future__ import annotations

import importlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from _rocksalt import data
from _rocksalt.channel import channel

Function = Callable[..., Any]

# These change their first argument into their result.
IN_PLACE = ("defaults.merge", "defaults.update", "slsutil.update")
# What extensions have assigned, as in `__salt__["a.b"] = f`. Only Python sees these.
replaced: dict[tuple[str, str], Function] = {}


def native(kind: str, name: str, built_in: bool = False) -> Function:
    """A function of rocksalt's. With `built_in`, not the extension that may have taken its place."""

    def call(*args: Any, **kwargs: Any) -> Any:
        data.publish()
        try:
            result, retcode = channel.ask("call", kind, name, args, kwargs, built_in)
        finally:
            channel.epoch += 1
        if retcode is not None:
            data.context["retcode"] = retcode
        if name in IN_PLACE and args and result is not None and kwargs.get("in_place", all(args[3:4])):
            replace_content(args[0], result)
            return args[0]
        return result

    call.__name__ = call.__qualname__ = name.partition(".")[2]
    return call


def replace_content(target: Any, content: dict[Any, Any]) -> None:
    for key, item in content.items():
        if isinstance(item, dict) and isinstance(target.get(key), dict):
            replace_content(target[key], item)
        elif key not in target or target[key] != item:
            target[key] = item


class Functions(Mapping):  # type: ignore[type-arg]
    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __setitem__(self, name: str, function: Function) -> None:
        replaced[self._kind, name] = function

    def __getitem__(self, name: Any) -> Function:
        if (self._kind, name) in replaced:
            return replaced[self._kind, name]
        found = channel.ask("find", self._kind, str(name))
        if found is True:
            return native(self._kind, name)
        # One of this process is called directly, so that any object can pass between extensions.
        from _rocksalt import loader

        return loader.load(*found[:3]).functions[found[3]]

    def __iter__(self) -> Iterator[str]:
        return iter(channel.ask("names", self._kind))

    def __len__(self) -> int:
        return len(list(self))

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> Module:
        if module.startswith("_"):
            raise AttributeError(module)
        return Module(self, module)

    def value(self) -> Functions:
        return self


class Module:
    """`__salt__.cmd`."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Function:
        try:
            return self._functions[f"{self._name}.{function}"]
        except KeyError as error:
            raise AttributeError(*error.args) from None


class FromPackage(Functions):
    """`__utils__` and `__serializers__`: a tree's own first, and then those of the `salt` package."""

    def __getitem__(self, name: Any) -> Function:
        try:
            return super().__getitem__(name)
        except KeyError as missing:
            module, _, function = str(name).partition(".")
            try:
                return getattr(importlib.import_module(f"salt.{self._kind}.{module}"), function)
            except (ImportError, AttributeError):
                raise missing from None


class Renderers(Mapping):  # type: ignore[type-arg]
    """The `renderers` that a renderer is given, by name."""

    def __getitem__(self, name: str) -> Function:
        if name not in list(self):
            raise KeyError(name)
        if name not in ("jinja", "yaml", "json", "toml"):
            return Functions("renderers")[f"{name}.render"]

        def render(source: Any, saltenv: str = "base", sls: str = "", context: Any = None, **_: Any) -> Any:
            result = channel.ask("render", name, text_of(source), saltenv, sls, context or {})
            return io.StringIO(result) if name == "jinja" else result

        return render

    def __iter__(self) -> Iterator[str]:
        return iter(native("modules", "sys.list_renderers", True)())

    def __len__(self) -> int:
        return len(list(self))


class Running(data.Lazy):
    def value(self) -> dict[Any, Any]:
        return channel.ask("running")


class LowState(Sequence):  # type: ignore[type-arg]
    def __getitem__(self, index: Any) -> Any:
        return channel.ask("chunks")[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(channel.ask("chunks"))

    def __len__(self) -> int:
        return len(channel.ask("chunks"))


class JobEvents:
    """`__jid_event__`, with which a runner reports its progress."""

    def fire_event(self, event: Any, suffix: str) -> None:
        native("runners", "event.send")(f"salt/run/{data.opts.get('__jid')}/{suffix}", event)


def text_of(source: Any) -> str:
    return source if isinstance(source, str) else source.read()


salt = Functions("modules")


def dunders(kind: str) -> dict[str, Any]:
    """What Salt puts among the globals of an extension of this kind."""
    return {
        "__salt__": Functions("runners") if kind == "runners" else salt,
        "__states__": Functions("states"),
        "__runner__": Functions("runners"),
        "__runners__": Functions("runners"),
        "__ret__": Functions("returners"),
        "__utils__": FromPackage("utils"),
        "__serializers__": FromPackage("serializers"),
        "__opts__": data.opts,
        "__master_opts__": data.opts,
        "__grains__": data.grains,
        "__pillar__": data.pillar,
        "__context__": data.context,
        "__running__": Running(),
        "__lowstate__": LowState(),
        "__jid_event__": JobEvents(),
        "__proxy__": {},
    }
