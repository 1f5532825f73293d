"""CohortService."""

from cogserve_api.arrays import CHUNK_BYTES
from cogserve_api.errors import ResourceExhausted, require
from cogserve_api.sealed import seal, unseal
from cogserve_api.v1 import cohort_pb2 as pb
from cogserve_services.serving.cohorts import Cohorts
from cogserve_services.serving.entries import Entry

LARGEST_SNAPSHOT = 2_000_000_000  # what one protobuf message can hold


class CohortService:
    def __init__(self, cohorts: Cohorts) -> None:
        self.cohorts = cohorts

    def Snapshot(self, request: pb.SnapshotRequest, _: object) -> pb.SnapshotResponse:
        with self.cohorts.entry(request.cohort) as entry:
            if request.offset == 0:
                self.cohorts.weigh(entry)
                _check_size(entry.hosted.weight())
                entry.transfer = bytearray(seal(entry.hosted.state()))
            size = len(entry.transfer)
            require(request.offset < size, "offset: there is no snapshot to read on in; start from 0")
            data = bytes(entry.transfer[request.offset : request.offset + CHUNK_BYTES])
            if request.offset + len(data) == size:
                entry.transfer = bytearray()
            return pb.SnapshotResponse(data=data, size=size)

    def Restore(self, request: pb.RestoreRequest, _: object) -> pb.RestoreResponse:
        with self.cohorts.entry(request.cohort) as entry:
            return self.cohorts.apply(entry, request, lambda: self._receive(entry, request))

    def Close(self, request: pb.CloseRequest, _: object) -> pb.CloseResponse:
        self.cohorts.close(request.cohort)
        return pb.CloseResponse()

    def _receive(self, entry: Entry, request: pb.RestoreRequest) -> pb.RestoreResponse:
        end = request.offset + len(request.data)
        require(request.offset in (0, len(entry.transfer)), "offset: pieces must come in order, from 0")
        require(end <= request.size, "data: it runs past the snapshot's size")
        _check_size(request.size)
        self.cohorts.make_room(request.size - request.offset)
        if end < request.size:
            entry.transfer[request.offset :] = request.data
        else:
            entry.restore(unseal(bytes(entry.transfer[: request.offset]) + request.data))
            entry.transfer = bytearray()
        self.cohorts.weigh(entry)
        return pb.RestoreResponse()


def _check_size(size: int) -> None:
    if size > LARGEST_SNAPSHOT:
        raise ResourceExhausted("size: a snapshot holds at most 2 GB")
