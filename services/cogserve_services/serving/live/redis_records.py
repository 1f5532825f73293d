"""Live agents in Redis. Each is a hash of its `version`, itself `whole`, and its changes since by number."""

from typing import TYPE_CHECKING

from cogserve_api.errors import FailedPrecondition
from cogserve_services.serving.live.entry import LiveEntry
from cogserve_services.serving.live.records import Version

if TYPE_CHECKING:
    from cogserve_services.serving.redis_archive import RedisArchive

_FORMAT_1 = "format 1"
"""The version of an agent that is still a field of its service's one hash, where format 1 kept them all."""

_WRITE_IF_EXPECTED = f"""
local agent, format_1 = unpack(KEYS)
local name, expected, new, field, data, milliseconds = unpack(ARGV)
local otherwise = redis.call('HEXISTS', format_1, name) == 1 and '{_FORMAT_1}' or ''
if (redis.call('HGET', agent, 'version') or otherwise) ~= expected then return 0 end
-- A full Redis refuses only a script's first write, so that one must come before anything is deleted.
redis.call('HSET', agent, 'version', new)
if field == 'whole' then
    redis.call('DEL', agent)
    redis.call('HDEL', format_1, name)
end
redis.call('HSET', agent, 'version', new, field, data)
if milliseconds ~= '0' then redis.call('PEXPIRE', agent, milliseconds) end
return 1
"""


class RedisRecords:
    def __init__(self, archive: "RedisArchive", idle_seconds: float) -> None:
        self.service, self.client, self.reaching = archive.service, archive.client, archive.reaching
        self._prefix, self._format_1 = f"cogserve:{self.service}:agent:", f"cogserve:{self.service}:agents"
        self._lease_milliseconds = round(1000 * min(max(idle_seconds, 1), 1e9))
        self._write_if_expected = self.client.register_script(_WRITE_IF_EXPECTED)

    def names(self) -> list[str]:
        with self.reaching():
            older = [name.decode() for name in self.client.hkeys(self._format_1)]
            keys = self.client.scan_iter(f"{self._prefix}*", count=1000)
            return list({*older, *(key.decode().removeprefix(self._prefix) for key in keys)})

    def check_durable(self) -> None:
        with self.reaching():  # by INFO, since hosted Redis often forbids CONFIG
            persistence, memory = self.client.pipeline(False).info("persistence").info("memory").execute()
        faults = []
        if not persistence.get("aof_enabled"):
            faults.append("it has no append-only file (start it with --appendonly yes --appendfsync always)")
        if memory.get("maxmemory_policy", "").startswith("allkeys"):
            faults.append("it evicts keys when it is full (start it with --maxmemory-policy noeviction)")
        if faults:
            raise FailedPrecondition(f"this Redis could lose a named agent: {', and '.join(faults)}")

    def recall(self, name: str) -> LiveEntry | None:
        """It has yet to catch up with its changes."""
        with self.reaching():
            whole, older = (
                self.client.pipeline().hget(self._prefix + name, "whole").hget(self._format_1, name).execute()
            )
        if not (whole or older):
            return None
        entry = LiveEntry.recalled(name, whole or older, self.service, self)
        if not whole:
            self._write(name, _FORMAT_1, entry.version, "whole", older, expires=False)
        return entry

    def version(self, name: str) -> Version | None:
        with self.reaching():
            return _read_version(self.client.hget(self._prefix + name, "version"))

    def read_changes(self, name: str, after: Version, last: int) -> list[bytes] | None:
        with self.reaching():
            text, *changes = self.client.hmget(
                self._prefix + name, "version", *range(after.sequence + 1, last + 1)
            )
        version = _read_version(text)
        return changes if version and version.incarnation == after.incarnation and all(changes) else None

    def write_whole(
        self, name: str, expected: Version | None, new: Version, data: bytes, expires: bool
    ) -> bool:
        return self._write(name, _spelled(expected) if expected else "", new, "whole", data, expires)

    def write_change(self, name: str, expected: Version, new: Version, data: bytes, expires: bool) -> bool:
        return self._write(name, _spelled(expected), new, str(new.sequence), data, expires)

    def renew(self, name: str) -> None:
        with self.reaching():
            self.client.pexpire(self._prefix + name, self._lease_milliseconds)

    def delete(self, name: str) -> None:
        with self.reaching():
            self.client.pipeline().delete(self._prefix + name).hdel(self._format_1, name).execute()

    def _write(self, name: str, expected: str, new: Version, field: str, data: bytes, expires: bool) -> bool:
        arguments = [name, expected, _spelled(new), field, data, self._lease_milliseconds if expires else 0]
        with self.reaching():
            return bool(self._write_if_expected([self._prefix + name, self._format_1], arguments))


def _spelled(version: Version) -> str:
    return f"{version.incarnation}:{version.sequence}"


def _read_version(text: bytes | None) -> Version | None:
    if text is None:
        return None
    incarnation, sequence = text.decode().split(":")
    return Version(incarnation, int(sequence))
