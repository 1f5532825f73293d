import itertools
from collections import Counter

import numpy as np
import pytest
from pydantic import ValidationError

import cogserve
from cogserve_api.errors import InvalidArgument, ResourceExhausted
from cogserve_services.environment.balls import rules
from cogserve_services.environment.balls.graph import graph_of
from cogserve_services.environment.balls.slips import follow_labels
from cogserve_services.environment.balls.solver import solve
from cogserve_services.environment.balls.task import Balls
from cogserve_specs.tasks.balls import BallsSpec
from tests.learners import damaged_states, restored_from


def make(size=1, **settings):
    return Balls(BallsSpec(**settings), np.arange(size, dtype=np.uint64))


def offered(task, member=0):
    rows = task.options.rows(task.observe(np.array([member])).option_set[0])
    return dict(zip(task.options.labels[rows], range(rows.start, rows.stop), strict=True))


def play(task, case, *labels):
    only = np.zeros(1, np.int64)
    task.reset(only, np.array([case]))
    return [task.step(only, np.array([offered(task)[label]])) for label in labels]


def test_twelve_balls_have_the_known_numbers_of_states_and_actions():
    states = np.array(list(rules.every_state(12)), np.int8)
    assert len(states) == 6188
    assert sum(len(rules.weighings(state)) for state in states) == BallsSpec().pairs() == 5_671_911
    options = np.diff(graph_of(12, 3, True).first)
    assert (len(options), np.count_nonzero(options), options.sum(), options.max()) == (57, 51, 7569, 350)


@pytest.mark.parametrize(
    ("guessing", "best", "random"),
    [(False, [12, 16, 20, 24, 20, 16], 0.2740), (True, [13, 17, 21, 24, 22, 18], 0.5244)],
)
def test_the_solver_gives_the_known_optima_and_random_accuracy(guessing, best, random):
    assert solve(graph_of(12, 3, True), guessing).best.tolist() == best
    assert solve(graph_of(12, 3, False), guessing).best.tolist() == best
    landmarks = {each.name: each.value for each in make(guessing=guessing).info.landmarks}
    assert landmarks == {"optimal play": 1, "random play": pytest.approx(random, abs=5e-5)}


@pytest.mark.parametrize(("weighings", "most"), [(2, 3), (3, 12), (4, 39)])
def test_so_many_balls_and_no_more_can_be_solved(weighings, most):
    def solved(balls):
        return solve(graph_of(balls, weighings, False), False).best.max()

    assert solved(most) == 2 * most
    assert solved(most + 1) < 2 * (most + 1)


@pytest.mark.parametrize("guessing", [False, True])
def test_random_play_scores_what_the_solver_says(guessing):
    size, chance = 48_000, np.random.default_rng(0)
    task, playing = make(size, guessing=guessing), np.arange(size)
    task.reset(playing, None)
    while len(playing):
        sets = task.observe(playing).option_set
        outcome = task.step(playing, task.options.first[sets] + chance.integers(task.options.count[sets]))
        assert set(outcome.reward[outcome.ending > 0]) <= {1, -2 if guessing else -1}
        playing = playing[outcome.ending == 0]
    assert task.measure(np.arange(size))[:, 0].mean() == pytest.approx(
        task.info.landmarks[1].value, abs=0.008
    )


def labels_of(possible, balls):
    """Each real ball's label, from the (ball, weight) cases that are still possible."""
    kinds = {(True, True): "U", (True, False): "HN", (False, True): "LN", (False, False): "N"}
    labels = [kinds[(ball, 1) in possible, (ball, -1) in possible] for ball in range(balls)]
    return [label[0] for label in labels] if len(possible) == 1 else labels


@pytest.mark.parametrize("balls", [2, 5, 12])
def test_labels_agree_with_real_balls_on_a_real_scale(balls):
    task, only, chance = make(balls=balls, weighings=4), np.zeros(1, np.int64), np.random.default_rng(1)
    cases = list(itertools.product(range(balls), (1, -1)))
    for case in [*range(len(cases))] * 8:
        task.reset(only, np.array([case]))
        possible, ended = set(cases), False
        while not ended:
            name, row = list(offered(task).items())[chance.integers(len(offered(task)))]
            free, side = dict(enumerate(labels_of(possible, balls))), [0] * balls
            for pan, sign in zip(name.split(" v "), (-1, 1), strict=True):
                for group in pan.split("+"):
                    label = group.lstrip("0123456789")
                    for ball in [ball for ball in free if free[ball] == label][
                        : int(group.removesuffix(label))
                    ]:
                        side[ball] = sign
                        del free[ball]
            tilt = side[cases[case][0]] * cases[case][1]
            possible = {(ball, weight) for ball, weight in possible if side[ball] * weight == tilt}
            outcome = task.step(only, np.array([row]))
            counts = Counter(labels_of(possible, balls))
            assert sum(side) == 0
            assert outcome.outcomes[0, :2].tolist() == [tilt, len(possible)]
            assert task.observe(only).observation[0].tolist() == [
                counts[each] / balls for each in rules.LABELS
            ]
            assert (outcome.reward[0] == 1) == (len(possible) == 1)
            ended = outcome.ending[0]


def test_the_coding_is_the_papers_example():
    task = make()
    observation = task.observe(np.array([0])).observation[0]
    action = task.options.attributes[offered(task)["6U v 6U"]]
    assert [*observation, *action] == [1, 0, 0, 0, 0, 0, *[0] * 6, 0.5, 0, 0, 0, 0, 0, 0.5, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("weighing", "indices"), [("2HN v 2N", [2, 2]), ("1HN+2LN v 1HN+1LN+1N", [5, 1]), ("2LN v 2LN", [2, 0])]
)
def test_complexity_and_asymmetry_are_those_of_table_one(weighing, indices):
    task = make(weighings=2)
    assert play(task, 0, "4U v 4U", weighing)[1].outcomes[0, 2:].tolist() == indices
    assert task.measure(np.array([0]))[0, 1:].tolist() == [(2 + indices[0]) / 2, indices[1] / 2, 4]


def test_a_guess_is_right_for_one_case_of_each_leaf():
    task = make(weighings=1, guessing=True)
    assert Counter(play(task, case, "4U v 4U")[0].reward[0] for case in range(24)) == {1: 3, -2: 21}


def test_the_distance_reward_is_kept_apart_from_the_true_one():
    (outcome,) = play(make(distance_reward=0.5), 0, "4U v 4U")
    assert (outcome.reward[0], outcome.bonus[0]) == (0, pytest.approx(-0.5 * np.log(8) / np.log(24)))
    assert play(make(), 0, "4U v 4U")[0].bonus is None


def test_each_epoch_deals_every_case_once_in_a_new_order():
    task, members, dealt = make(2), np.arange(2), []
    for _ in range(48):
        task.reset(members, None)
        dealt.append(2 * task.episodes.place + 1 - task.episodes.heavy)
    epochs = np.array(dealt).T.reshape(4, 24)
    assert (np.sort(epochs) == np.arange(24)).all()
    assert len(np.unique(epochs, axis=0)) == 4


@pytest.mark.parametrize("guessing", [False, True])
def test_successors_are_what_play_leads_to(guessing):
    task = make(24, weighings=2, distance_reward=1, guessing=guessing)
    page, everyone = task.successors(0), np.arange(24)
    observations, rewards = np.frombuffer(page.observation).reshape(page.total, 6), np.frombuffer(page.reward)
    successor = np.frombuffer(page.successor, np.int32).reshape(-1, 3)
    probability = np.frombuffer(page.probability).reshape(-1, 3)
    options = np.frombuffer(page.options, np.int32)
    task.reset(everyone, everyone)
    task.step(everyone, np.full(24, offered(task)["5U v 5U"]))
    state, inside = task.episodes.state[0], np.flatnonzero(task.episodes.state == task.episodes.state[0])
    before = {name: values.copy() for name, values in task.state().items()}
    for position, row in enumerate(offered(task).values()):
        task.restore(before)
        outcome, option = task.step(inside, np.full(len(inside), row)), options[:state].sum() + position
        for leaf, chance in zip(successor[option], probability[option], strict=True):
            if chance:
                there = (task.observe(inside).observation == observations[leaf]).all(axis=1)
                assert there.mean() == pytest.approx(probability[option][successor[option] == leaf].sum())
                paid = outcome.bonus + (0 if options[leaf] else outcome.reward)
                assert rewards[leaf] == pytest.approx(paid[there].mean())


def test_enumeration_lists_every_pair_once_across_pages():
    task, token, pages = make(balls=7), 0, []
    while token or not pages:
        page, token = task.pairs(token)
        pages.append(page)
    attributes = np.concatenate([np.frombuffer(page.attributes) for page in pages]).reshape(-1, 3, 6)
    observations = np.concatenate([np.frombuffer(page.observation) for page in pages]).reshape(-1, 6)
    complexity = np.concatenate([np.frombuffer(page.complexity) for page in pages])
    assert len(pages) > 1
    assert len(np.unique(attributes, axis=0)) == len(attributes) == BallsSpec(balls=7).pairs()
    assert np.allclose(attributes.sum(axis=1), observations)
    assert np.allclose(attributes[:, 1].sum(axis=1), attributes[:, 2].sum(axis=1))
    assert (complexity == np.count_nonzero(attributes[:, 1:], axis=(1, 2))).all()


def test_a_task_too_large_to_enumerate_is_refused_with_the_limit():
    with pytest.raises(ValidationError, match="the limit is 42 balls"):
        BallsSpec(balls=10**9)
    with pytest.raises(ResourceExhausted, match="the limit is 50,000,000"):
        make(balls=17, weighings=1).pairs(0)
    for page in make().pairs, make().successors:
        with pytest.raises(InvalidArgument):
            page(10_000)


def test_a_damaged_snapshot_is_refused_or_harmless():
    members = np.arange(2)
    tasks, refused = restored_from(damaged_states(make(2).state()), lambda: make(2))
    for task in tasks:
        sets = task.observe(members).option_set  # which may add sets, and so replace `first`
        task.step(members, task.options.first[sets])
        task.reset(members, None)
        assert task.episodes.place.max() < 12
    assert refused > 30


@pytest.mark.parametrize("guessing", [False, True])
def test_with_labelling_errors_random_play_scores_what_the_solver_says(guessing):
    spec = BallsSpec(labelling_errors=0.2, guessing=guessing)
    task = {"participants": 400, "epochs": 2, "task": spec.model_dump(), "agent": {"kind": "random"}}
    results = cogserve.run(task)
    optimal, random = (each.value for each in Balls(spec, np.ones(1, np.uint64)).info.landmarks)
    assert optimal == pytest.approx(0.8**3)
    assert results.episodes.accuracy.mean() == pytest.approx(random, abs=0.01)
    answered = results.trials[results.trials.hypotheses == 1]
    assert set(answered.reward) == {1, -2}


def test_a_mislabelled_ball_gets_the_label_of_the_others_in_its_container():
    state = np.array([0, 4, 4, 0, 0, 4], np.int8)
    for load, after in zip(loads := rules.weighings(state), rules.relabel(state, loads), strict=True):
        containers = np.vstack([load, state - load.sum(axis=0)])
        for answer in np.flatnonzero(rules.hypotheses(after) > 1):
            labels = np.zeros(6, np.int64)
            for (container, label), balls in np.ndenumerate(containers):
                labels[follow_labels(label, container, answer)] += balls
            assert labels.tolist() == after[answer].tolist()


def test_a_restored_episode_cannot_go_on_after_its_last_weighing():
    task, only = make(), np.zeros(1, np.int64)
    task.restore(task.state() | {"state": np.array([len(task.graph.states) - 1])})
    with pytest.raises(InvalidArgument, match="after its last weighing"):
        task.step(only, only)
