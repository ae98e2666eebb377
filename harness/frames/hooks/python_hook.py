"""Notes which code sends on which socket.

This file stands on PYTHONPATH under the names of the modules that it changes, since `python -S` reads no sitecustomize. The first
of them to be imported steps aside for the real one.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import FrameType
    from typing import Any

    Stack = list[tuple[str, int, str]]

FOLDER = os.path.dirname(__file__)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
MOST_FRAMES = 100


def origin_of(frame: FrameType) -> Stack | None:
    """Where a pool's job or a task was made, if the frames beyond this one are only those of its pool or its loop."""
    name = frame.f_code.co_filename
    if name.endswith("concurrent/futures/thread.py") and frame.f_code.co_name == "run":
        return list(getattr(frame.f_locals.get("self"), "brownout_origin", []))
    if name.endswith("asyncio/events.py"):
        return list(getattr(sys.modules["asyncio"].current_task(), "brownout_origin", []))
    return None


def current_stack() -> Stack:
    stack: Stack = []
    frame: FrameType | None = sys._getframe()
    while frame:
        name = frame.f_code.co_filename
        if not name.startswith((STANDARD_LIBRARY, FOLDER, "<")):
            stack.append((os.path.abspath(name), frame.f_lineno, frame.f_code.co_name))
        origin = origin_of(frame)
        if origin is not None:
            return (stack + origin)[:MOST_FRAMES]
        frame = frame.f_back
    return stack[:MOST_FRAMES]


def note(key: object) -> None:
    fields = [key, *(part for frame in current_stack() for part in frame)]
    with open(os.environ["BROWNOUT_HOOK_LOG"], "ab", buffering=0) as log:
        log.write(os.fsencode("\t".join(map(str, fields)) + "\n"))


def note_before(owner: Any, names: str, key_of: Callable[[Any], object]) -> None:
    def noting(original: Any) -> Any:
        def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
            try:
                note(key_of(self))
            except (OSError, LookupError, AttributeError, RuntimeError):
                pass  # Such as a socket without a port. The program must go on as it would.
            return original(self, *arguments, **keywords)

        return method

    for name in names.split():
        if hasattr(owner, name):
            setattr(owner, name, noting(getattr(owner, name)))


def port_of(socket: Any) -> object:
    return socket.getsockname()[1]


def change_loop(module: Any) -> None:
    original = module.BaseEventLoop.create_task

    def create_task(*arguments: Any, **keywords: Any) -> Any:
        task = original(*arguments, **keywords)
        task.brownout_origin = current_stack()
        return task

    module.BaseEventLoop.create_task = create_task


def change_pool(module: Any) -> None:
    original = module._WorkItem.__init__

    def __init__(self: Any, *arguments: Any) -> None:
        original(self, *arguments)
        self.brownout_origin = current_stack()

    module._WorkItem.__init__ = __init__


def change_grpc(module: Any) -> None:
    """Its sockets are in C, so a call goes by its method."""
    for name, kind in vars(module).items():
        if name.endswith("MultiCallable") and isinstance(kind, type) and kind.__module__ == module.__name__:
            own = " ".join({"__call__", "with_call", "future"} & vars(kind).keys())
            note_before(kind, own, lambda call: os.fsdecode(call._method))


CHANGES: dict[str, Callable[[Any], None]] = {
    "socket": lambda module: note_before(module.socket, "send sendall sendmsg sendfile", port_of),
    "ssl": lambda module: note_before(module.SSLSocket, "send write", port_of),
    "asyncio.base_events": change_loop,
    "concurrent.futures.thread": change_pool,
    "grpc._channel": change_grpc,
    "grpc.aio._channel": change_grpc,
}


class ChangeOnImport:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in CHANGES:
            return None
        change = CHANGES.pop(name)
        spec = importlib.util.find_spec(name)
        if not spec:
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_change(module: Any) -> None:
            load(module)
            change(module)

        loader.exec_module = load_and_change
        return spec


sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
sys.meta_path.insert(0, ChangeOnImport())
del sys.modules[__name__]
importlib.import_module(__name__)
