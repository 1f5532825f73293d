"""What EnvironmentService promises."""

import numpy as np

from cogserve.conformance.subjects import KEYS, Subject, expect, refused
from cogserve_api.arrays import pack
from cogserve_api.errors import FailedPrecondition, InvalidArgument
from cogserve_api.v1.environment_pb2 import CreateEnvironmentRequest

EVERYONE = np.arange(len(KEYS))


def test_cannot_act_before_a_reset(subject: Subject) -> None:
    with refused(FailedPrecondition):
        subject.open().act(pack([0], np.int32), pack([0], np.int32))


def test_a_bad_spec_is_refused(subject: Subject) -> None:
    request = CreateEnvironmentRequest(cohort="never-made", spec="{not json", keys=KEYS.tobytes())
    with refused(InvalidArgument, "spec"):
        subject.open().stub.CreateEnvironment(request)


def test_a_bad_choice_or_member_is_refused_and_changes_nothing(subject: Subject) -> None:
    environment = subject.game().environment
    snapshot = environment.snapshot()
    for members, choices, field in (
        ([0, 1, 2], [0, 0, 10**9], "choices"),
        ([0, 1, 2], [0, 0, -1], "choices"),
        ([0, 1, 2], [0], "choices"),
        ([0, 3], [0, 0], "members"),
        ([1, 1], [0, 0], "members"),
    ):
        with refused(InvalidArgument, field):
            environment.act(pack(members, np.int32), pack(choices, np.int32))
    expect(environment.snapshot() == snapshot, "the cohort changed")


def test_cannot_name_a_case_that_the_task_lacks(subject: Subject) -> None:
    environment = subject.open()
    with refused(InvalidArgument, "cases"):
        environment.reset(EVERYONE, 1, np.full(len(KEYS), environment.task.cases))


def test_members_play_the_episodes_asked_of_them_and_then_leave(subject: Subject) -> None:
    loop = subject.game().loop
    task = loop.environment.task
    loop.start(EVERYONE, episodes=2)
    while loop.playing:
        turn, _ = loop.advance()
        expect(loop.step.max() < task.max_steps, "an episode outlasted max_steps")
        expect(loop.episode.max() <= 3, "a member played a third episode")
        endings = np.frombuffer(turn.feedback.ending, np.uint8)
        ended = len(turn.feedback.final.members) // 4
        expect(ended == np.count_nonzero(endings), "`final` does not hold those who ended")
        expect(
            len(turn.feedback.outcomes) == 8 * len(endings) * len(task.outcomes), "`outcomes` is misshapen"
        )
    expect((loop.episode == 3).all(), "a member left early")
