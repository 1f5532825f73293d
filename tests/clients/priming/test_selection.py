import numpy as np
import pandas as pd
import pytest

from cogserve import InputError
from cogserve.priming.conventions import Conventions
from cogserve.priming.reading import Reader
from cogserve.priming.reflection import Mirror
from cogserve.priming.selection import Selection
from cogserve_api.options import OptionTable
from cogserve_specs.agents.priming import Priming
from tests.learners import ONLY, toy_task

LENGTHS = {"ann": 30, "bo": 60, "cy": 90}


@pytest.fixture
def shown(tmp_path):
    """What each member is shown. Each player has two episodes, and `f0` numbers the rows from 1."""
    table = pd.DataFrame({"participant": np.repeat(list(LENGTHS), list(LENGTHS.values()))})
    table["episode"] = table.groupby("participant").cumcount() >= 10
    table.assign(f0=table.index + 1, choice="a", reward=1).to_csv(tmp_path / "play.csv", index=False)

    def lessons(participants=(1,), discount=0, conventions=None, **priming):
        task = toy_task(1, "ab", continuous=False)
        reader = Reader(task, conventions or Conventions(), OptionTable(task))
        selection = Selection(reader, reader.read([tmp_path / "play.csv"]), Priming(**priming), discount)
        numbers = np.array(participants)
        found = {
            member: steps
            for members, steps in selection.lessons(numbers, numbers.astype(np.uint64))
            for member in members
        }
        return [found[member] for member in range(len(numbers))]

    return lessons


def test_one_gives_each_participant_a_player_in_turn(shown):
    assert [len(steps) for steps in shown([2, 3, 4], combine="one")] == [60, 90, 30]
    assert [len(steps) for steps in shown([1, 2], combine="one", players=["cy", "ann"])] == [30, 90]


def test_share_draws_an_average_players_worth_of_whole_transitions(shown):
    first, second = shown([1, 2], combine="share")
    assert np.bincount(first.player).tolist() == [10, 20, 30] and len(np.unique(first.before)) == 60
    assert (first.after == first.before + 1)[first.ending == 0].all()
    assert first.before.tolist() != second.before.tolist() == shown([2], combine="share")[0].before.tolist()


def test_returns_are_added_up_before_sampling(shown):
    (steps,) = shown(combine="share", discount=0.5)
    ends = np.array([10, 30, 40, 90, 100, 180])
    steps_left = ends[ends.searchsorted(steps.before[:, 0])] - steps.before[:, 0] + 1
    np.testing.assert_allclose(steps.reward, 2 - 2 * 0.5**steps_left)
    assert steps.ending.all()


def test_on_a_discrete_task_informed_keeps_the_better_episodes_up_to_its_limit(shown):
    assert shown()[0].before[:, 0].tolist() == [*range(11, 31), *range(41, 91), *range(101, 181)]
    assert len(shown(steps=25)[0]) == 25 and len(shown(combine="all", steps=25)[0]) == 180


def test_drop_last_leaves_out_the_approach_to_each_fall(shown):
    assert shown(combine="one", drop_last=8)[0].before[:, 0].tolist() == [1, 2, *range(11, 23)]
    with pytest.raises(InputError, match="drop_last leaves none"):
        shown(drop_last=100)


def test_a_reflection_negates_the_state_and_swaps_the_choice(shown):
    mirrored = Conventions(mirror=Mirror({"a": "b", "b": "a"}.get, sign=-1))
    (steps,) = shown(combine="all", conventions=mirrored)
    assert (steps.before[180:] == -steps.before[:180]).all() and (
        steps.after[180:] == -steps.after[:180]
    ).all()
    assert steps.choice.tolist() == [0] * 180 + [1] * 180
    assert len(shown(combine="all", conventions=mirrored, mirror=False)[0]) == 180


def test_an_unknown_player_is_refused_with_the_known_ones(shown):
    with pytest.raises(InputError, match="no 'dee'; they have ann, bo, cy"):
        shown(players=["dee"])


def test_each_participant_draws_its_own_teachers(shown):
    lessons = shown(range(1, 31), combine="share", teachers=2)
    teams = {tuple(np.unique(steps.player)) for steps in lessons}
    assert teams == {(0, 1), (0, 2), (1, 2)} and {len(steps) for steps in lessons} == {45, 60, 75}
    assert shown([7], combine="share", teachers=2)[0].before.tolist() == lessons[6].before.tolist()
    with pytest.raises(InputError, match="only 3 players to draw 4 from"):
        shown(teachers=4)


def test_every_players_last_step_is_the_most_recent(shown):
    (steps,) = shown(combine="all")
    assert steps.time.tolist() == [*range(61, 91), *range(31, 91), *range(1, 91)]


@pytest.mark.parametrize(
    ("returns", "kept"),
    [
        ([0, 1, 0], [1]),
        ([-1, -2, 1, -1, -1], [2]),
        ([1, 1, 0, 1], [0, 1, 3]),
        ([2, 2], [0, 1]),
        ([4, 1, 3, 2], [0, 2]),
    ],
)
def test_failures_are_left_out_however_many_tie(returns, kept, tmp_path):
    episodes = pd.DataFrame({"episode": range(len(returns)), "choice": "a", "reward": returns})
    episodes.assign(f0=episodes.episode).to_csv(tmp_path / "play.csv", index=False)
    task = toy_task(1, "ab", continuous=False)
    reader = Reader(task, Conventions(), OptionTable(task))
    ((_, steps),) = Selection(reader, reader.read([tmp_path / "play.csv"]), Priming()).lessons(ONLY, ONLY)
    assert steps.before[:, 0].tolist() == kept
