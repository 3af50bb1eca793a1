"""The worker's main loop, and what rocksalt can ask of it."""

from __future__ import annotations

import io
import os
import select
import signal
import threading
import time
from io import BufferedReader
from typing import Any

from _rocksalt import codec, data, engine, failure, loader, output
from _rocksalt.channel import Closed, channel
from _rocksalt.functions import Renderers, replaced


class Misfit(TypeError):
    """The arguments don't fit the function."""


def call(request: dict[str, Any], line: bytes) -> dict[str, Any]:
    kind, args, kwargs = request["kind"], request["args"], request["kwargs"]
    outer_opts = dict(vars(data.opts))
    if data.opts.data != data.opts.pristine:
        data.opts.forget()
    if not request["is_nested"]:
        data.context.pop("retcode", None)
    set_up_process(request)
    try:
        with loader.injecting(request["globals"]):
            function = loader.load(kind, request["stem"], request["source"]).functions[request["function"]]
            if kind == "renderers":
                if kwargs.pop("__stream__", False):
                    args = [io.StringIO(args[0]), *args[1:]]
                kwargs = {**kwargs, "renderers": Renderers()}
            if kind == "engines":
                engine.run(lambda: invoke(function, args, kwargs))
                return {}
            answer = {"value": invoke(function, args, kwargs), "retcode": data.context.get("retcode")}
        if request["copies_back"]:
            given = codec.decode(line)[1]
            if (args, kwargs) != (given["args"], given["kwargs"]):
                answer.update(args=args, kwargs=kwargs)
        data.publish()
        return answer
    finally:
        if request["is_nested"]:
            vars(data.opts).update(outer_opts)


def invoke(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    try:
        return function(*args, **kwargs)
    except TypeError as error:
        if error.__traceback__ and not error.__traceback__.tb_next:
            raise Misfit(error) from None
        raise


def set_up_process(request: dict[str, Any]) -> None:
    """Takes on what rocksalt's own process has now, which a state may have changed."""
    if request["umask"] is not None:
        os.umask(request["umask"])
    for name, text in request["environment"].items():
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text


def reset() -> None:
    """Leaves nothing of one job for the next, which on a master is another minion's."""
    loader.forget()
    for held in (loader.injected, replaced, data.context, data.grains.held, output.stdout.warned_of):
        held.clear()
    data.opts.forget()
    data.pillar.forget()


def serve(message: list[Any], line: bytes) -> Any:
    what, *details = message
    if what == "call":
        return call(details[0], line)
    if what == "load":
        return loader.load(*details).describe()
    if what == "borrow":
        from _rocksalt import borrow

        return borrow.find(*details)
    return {"reset": reset, "reload": loader.notice_new_libraries}[what]()


def out_of_time(*_: object) -> None:
    raise failure.OutOfTime


def end_with_rocksalt(descriptor: int) -> None:
    """An extension must not work on after its job has been killed."""
    poller = select.poll()
    poller.register(descriptor, select.POLLHUP)
    poller.poll()
    engine.stop()
    # Time for a worker that is idle to end by itself, with its files flushed.
    time.sleep(0.2)
    os._exit(1)


def main(incoming: BufferedReader, log_level: str) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    channel.incoming, channel.serve = incoming, serve
    output.capture(log_level)
    signal.signal(signal.SIGUSR1, out_of_time)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_rocksalt, args=[incoming.fileno()], daemon=True).start()
    try:
        # Between calls the main thread has the turn, so that no thread of an extension's speaks out of it.
        channel.turn.acquire()
        while True:
            line = channel.receive()
            channel.respond(codec.decode(line), line)
    except (Closed, ConnectionError, failure.OutOfTime):
        return
    finally:
        if channel.is_ours():
            engine.outlast_programs()
