"""What a service keeps in Redis: its durable live agents, and a hash for each cohort that asks for one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import redis
from google.protobuf import symbol_database
from google.protobuf.message import Message
from redis.backoff import NoBackoff
from redis.retry import Retry

from cogserve_api.errors import InvalidArgument, Unavailable
from cogserve_api.sealed import blob, nest, parse, seal, take_blob, take_nested, unseal
from cogserve_api.v1.live_pb2 import OpenRequest
from cogserve_services.interfaces import State
from cogserve_services.serving.cohorts import Entry
from cogserve_services.serving.hosted import read_spec
from cogserve_services.serving.live_agent import LiveAgent

ORPHAN_SECONDS = 7 * 24 * 3600
"""How long a cohort's hash outlasts its last write, should both its server and its client die."""


class RedisArchive:
    def __init__(self, url: str, service: str) -> None:
        try:
            # One quiet retry replaces a connection that a restart of Redis has left dead.
            self.client: Any = redis.Redis.from_url(
                url, socket_timeout=10, socket_connect_timeout=3, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise InvalidArgument("the Redis URL should look like redis://:PASSWORD@HOST:6379") from None
        self.service = service
        self._agents = f"cogserve:{service}:agents"
        self.ping()

    def ping(self) -> None:
        with self.reaching():
            self.client.ping()

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            settings = self.client.connection_pool.connection_kwargs  # the URL itself may hold a password
            address = settings.get("path") or f"{settings.get('host')}:{settings.get('port', 6379)}"
            raise Unavailable(f"cannot use Redis at {address}: {error}") from None

    def store(self, cohort: str) -> "CohortHash":
        return CohortHash(self, self._key(cohort))

    def names(self) -> list[str]:
        with self.reaching():
            return [name.decode() for name in self.client.hkeys(self._agents)]

    def commit(self, cohort: str, entry: Entry) -> None:
        """The state, the pending decision, the sequence number and the reply are one value, set at once."""
        record = {"origin": blob(entry.origin), "sequence": blob(str(entry.sequence))}
        if entry.request is not None and entry.reply is not None:
            record |= _typed("request", entry.request) | _typed("reply", entry.reply)
        with self.reaching():
            self.client.hset(self._agents, cohort, seal(record | nest("agent", entry.hosted.state())))

    def load(self, cohort: str) -> Entry | None:
        with self.reaching():
            data = self.client.hget(self._agents, cohort)
        if data is None:
            return None
        record = unseal(data)
        state = take_nested(record, "agent")
        build = partial(LiveAgent, read_spec(state["spec"].tobytes(), "agent", self.service), 0, None)
        entry = Entry(parse(OpenRequest, take_blob(record, "origin")), build, build(), durable=True)
        entry.hosted.restore(state)
        entry.sequence = int(take_blob(record, "sequence"))
        if entry.sequence:
            entry.request, entry.reply = _take_typed(record, "request"), _take_typed(record, "reply")
        return entry

    def delete(self, cohort: str) -> None:
        with self.reaching():
            self.client.pipeline().hdel(self._agents, cohort).delete(self._key(cohort)).execute()

    def release(self, cohort: str) -> None:
        with self.reaching():
            self.client.delete(self._key(cohort))

    def _key(self, cohort: str) -> str:
        return f"cogserve:{self.service}:cohort:{cohort}"


class CohortHash:
    """A `Store` in one Redis hash."""

    def __init__(self, archive: RedisArchive, key: str) -> None:
        self.archive, self.key = archive, key

    def read(self) -> dict[str, bytes]:
        with self.archive.reaching():
            return {name.decode(): value for name, value in self.archive.client.hgetall(self.key).items()}

    def write(self, values: Mapping[str, bytes | None]) -> None:
        transaction = self.archive.client.pipeline()
        if kept := {name: value for name, value in values.items() if value is not None}:
            transaction.hset(self.key, mapping=kept)
        if dropped := [name for name, value in values.items() if value is None]:
            transaction.hdel(self.key, *dropped)
        with self.archive.reaching():
            transaction.expire(self.key, ORPHAN_SECONDS).execute()


def _typed(name: str, message: Message) -> State:
    return {name: blob(message), f"{name}_type": blob(message.DESCRIPTOR.full_name)}


def _take_typed(record: State, name: str) -> Message:
    message_type = symbol_database.Default().GetSymbol(take_blob(record, f"{name}_type").decode())
    return parse(message_type, take_blob(record, name))
