"""What a service keeps under one id, and how requests to change it are made to happen once."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

from cogserve_api import errors
from cogserve_services.interfaces import State
from cogserve_services.serving.hosted import Hosted

Reply = TypeVar("Reply", bound=Message)

_REFUSALS = (
    errors.InvalidArgument,
    errors.FailedPrecondition,
    errors.ResourceExhausted,
    errors.Unimplemented,
)


class Entry(ABC):
    """Whoever uses one holds its lock."""

    leaves_memory = True
    """Whether it is reaped when idle."""
    expires = True
    """Whether that is the end of it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.sequence = 0  # how many changes it has had
        self.transfer = bytearray()  # a snapshot on its way in or out
        self.weight = 0  # its size, when it was last weighed
        self.used_at = time.monotonic()
        self.is_gone = False

    @property
    @abstractmethod
    def hosted(self) -> Hosted: ...

    @abstractmethod
    def change(self, request: Any, apply: Callable[[], Reply]) -> Reply:
        """Apply a new request, or answer a repeat as before."""

    @abstractmethod
    def restore(self, saved: State) -> None:
        """Take on a snapshot, or refuse it and stay as before."""

    def catch_up(self) -> None:  # noqa: B027 - most have nothing to do
        """Learn what other servers have done with it."""

    def size(self) -> int:
        """In bytes."""
        return len(self.transfer) + self.hosted.weight()

    def state_name(self) -> str:
        """Text that differs after any change."""
        return str(self.sequence)


class CohortEntry(Entry):
    """It has one client, which restores a checkpoint if the cohort is lost."""

    def __init__(self, origin: Message, build: Callable[[], Hosted]) -> None:
        super().__init__()
        self.origin, self._build, self._hosted = origin, build, build()
        self._request: Message | None = None  # the latest change, and its answer
        self._reply: Message | None = None

    @property
    def hosted(self) -> Hosted:
        return self._hosted

    def change(self, request: Any, apply: Callable[[], Reply]) -> Reply:
        """`apply` must refuse, if it does, before it changes anything."""
        if request.sequence != self.sequence + 1:
            if type(request) is type(self._request) and request == self._request:
                return cast(Reply, self._reply)
            raise errors.FailedPrecondition(
                f"sequence: the next is {self.sequence + 1}, not {request.sequence}"
            )
        try:
            reply = apply()
        except _REFUSALS:
            raise
        except BaseException:
            self.is_gone = True  # it may be half changed, so nobody may use it again
            raise
        self.sequence, self._request, self._reply = request.sequence, request, reply
        return reply

    def restore(self, saved: State) -> None:
        restored = self._build()
        restored.restore(saved)
        self._hosted = restored
