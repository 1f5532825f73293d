"""What both contracts promise."""

from cogserve.conformance.subjects import KEYS, Subject, expect, refused
from cogserve_api.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from cogserve_api.v1.play_pb2 import Situation

STEPS = 80


def test_the_same_keys_play_the_same_way(subject: Subject) -> None:
    expect(
        subject.game().play(STEPS) == subject.game().play(STEPS), "two cohorts with the same keys differed"
    )


def test_a_member_does_not_depend_on_its_neighbours(subject: Subject) -> None:
    together, alone = subject.game().play(STEPS), subject.game(KEYS[1:2]).play(STEPS)
    expect(alone.items() <= together.items(), "a member played differently in a cohort of one")


def test_a_restored_cohort_carries_on_exactly(subject: Subject) -> None:
    original, copy = subject.game(), subject.game()
    original.play(STEPS // 2)
    snapshot = original.cohort.snapshot()
    if copy.cohort is not copy.environment:
        copy.environment.restore(original.environment.snapshot())
    copy.cohort.restore(snapshot)
    original.environment.packer.write_view(original.loop.view, situation := Situation())
    copy.loop.view, copy.loop.choices = copy.environment.read_view(situation), original.loop.choices
    copy.loop.step[:] = original.loop.step
    expect(copy.play(STEPS) == original.play(STEPS), "the restored cohort went its own way")


def test_a_truncated_snapshot_is_refused_and_changes_nothing(subject: Subject) -> None:
    cohort = subject.game().cohort
    snapshot = cohort.snapshot()
    with refused(InvalidArgument, "snapshot"):
        cohort.restore(snapshot[:-1])
    expect(cohort.snapshot() == snapshot, "the cohort changed")


def test_a_repeated_request_gets_the_first_answer_and_is_applied_once(subject: Subject) -> None:
    game = subject.game()
    method, request = subject.next_change(game)
    answer, snapshot = method(request), game.cohort.snapshot()
    expect(method(request) == answer, "the answer was another")
    expect(game.cohort.snapshot() == snapshot, "the request was applied again")


def test_a_request_out_of_sequence_is_refused(subject: Subject) -> None:
    game = subject.game()
    game.play(2)
    method, request = subject.next_change(game)
    due = request.sequence
    for wrong in (max(due - 2, 0), due + 1):
        request.sequence = wrong
        with refused(FailedPrecondition, "sequence"):
            method(request)


def test_creating_a_cohort_again_is_harmless(subject: Subject) -> None:
    cohort = subject.game().cohort
    snapshot = cohort.snapshot()
    subject.open(cohort_id=cohort.id)
    expect(cohort.snapshot() == snapshot, "the cohort was started anew")


def test_cannot_take_the_id_of_another_cohort(subject: Subject) -> None:
    cohort = subject.open()
    with refused(AlreadyExists):
        subject.open(KEYS[:1], cohort.id)


def test_cannot_create_a_cohort_of_nobody(subject: Subject) -> None:
    with refused(InvalidArgument, "keys"):
        subject.open(KEYS[:0])


def test_cannot_use_a_closed_cohort_but_can_close_it_again(subject: Subject) -> None:
    cohort = subject.open()
    cohort.close()
    with refused(NotFound):
        cohort.snapshot()
    cohort.close()
