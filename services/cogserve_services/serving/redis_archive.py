"""What a service keeps in Redis: its live agents, and a hash for each cohort that asks for one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from cogserve_api.errors import InvalidArgument, Unavailable
from cogserve_services.serving.entries import Entry
from cogserve_services.serving.live.redis_records import RedisRecords

ORPHAN_SECONDS = 7 * 24 * 3600
"""How long a cohort's hash outlasts its last write, should both its server and its client die."""


class RedisArchive:
    def __init__(self, url: str, service: str, idle_seconds: float) -> None:
        try:
            # One quiet retry replaces a connection that a restart of Redis has left dead.
            self.client: Any = redis.Redis.from_url(
                url, socket_timeout=10, socket_connect_timeout=3, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise InvalidArgument("the Redis URL should look like redis://:PASSWORD@HOST:6379") from None
        self.service = service
        self.records = RedisRecords(self, idle_seconds)
        with self.reaching():
            self.client.ping()

    def check_writable(self) -> None:
        """A full or read-only Redis answers a ping, but refuses this, though it would store nothing."""
        with self.reaching():
            self.client.set(f"cogserve:{self.service}:probe", "", xx=True)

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

    def recall(self, cohort: str) -> Entry | None:
        return self.records.recall(cohort)

    def delete(self, cohort: str) -> None:
        self.records.delete(cohort)
        self.release(cohort)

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
