"""What EnvironmentService promises."""

import numpy as np

from cogserve.conformance.subjects import KEYS, Subject, expect, refused
from cogserve_api.errors import FailedPrecondition, InvalidArgument
from cogserve_api.v1.environment_pb2 import CreateEnvironmentRequest

EVERYONE = np.arange(len(KEYS))


def test_cannot_act_before_a_reset(subject: Subject) -> None:
    with refused(FailedPrecondition):
        subject.open().act(EVERYONE[:1], np.zeros(1, np.int64))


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
        request = environment.act_request(np.array(members), np.array(choices))
        with refused(InvalidArgument, field):
            environment.change(environment.stub.Act, request)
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
        outcomes = loop.advance()[0].feedback.outcomes  # it raises if `final` or another field is amiss
        expect(loop.step.max() < task.max_steps, "an episode outlasted max_steps")
        expect(loop.episode.max() <= 3, "a member played a third episode")
        columns = 0 if outcomes is None else outcomes.shape[1]
        expect(columns == len(task.outcomes), "`outcomes` is misshapen")
    expect((loop.episode == 3).all(), "a member left early")
