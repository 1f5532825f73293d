import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks import other_novices
from cogserve.priming import logistic
from cogserve.priming.conventions import conventions_of
from cogserve.priming.players import notes_on_players, table_of_players
from cogserve.priming.reading import Reader
from cogserve.priming.selection import Selection
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_specs.agents.priming import Priming
from cogserve_specs.tasks.cartpole import CartPoleSpec
from cogserve_specs.tasks.gymnasium import GymnasiumSpec
from tests.learners import ONLY

FEATURES = other_novices.FEATURES


@pytest.fixture
def select(tmp_path):
    def selection(table, task=None):
        table.to_csv(tmp_path / "play.csv", index=False)
        task = task or CartPoleSpec()
        with Environment(Services()["environment"], task, np.ones(1, np.uint64)) as stage:
            reader = Reader(stage.task, conventions_of(task), stage.options)
        return Selection(reader, reader.read([tmp_path / "play.csv"]), Priming(mirror=False, steps=100_000))

    return selection


def lesson(selection):
    ((_, steps),) = selection.lessons(ONLY, ONLY)
    return steps


def lagging(lag, monkeypatch):
    def player(chance, seen, clumsy):
        while True:
            _, _, angle, spin = seen(lag)
            yield 1 if angle + 0.3 * spin + chance.normal(0, 0.05) > 0 else -1

    monkeypatch.setitem(other_novices.FAMILIES, "lagging", player)
    return other_novices.record("lagging", [0], lag, "left", episodes=12).assign(participant=f"lag {lag}")


def test_the_fit_is_the_minimum_that_a_general_optimiser_finds():
    chance = np.random.default_rng(0)
    seen, weight = chance.normal(size=(200, 2)), chance.uniform(size=200)
    seen = (seen - seen.mean(axis=0)) / seen.std(axis=0)
    action = (seen @ chance.normal(size=(2, 3)) + chance.gumbel(size=(200, 3))).argmax(axis=1)

    def chances(flat):
        return log_softmax(np.column_stack([seen, np.ones(200)]) @ flat.reshape(3, 3), axis=1)

    def loss(flat):
        return -np.average(chances(flat)[np.arange(200), action], weights=weight) + 0.01 * flat @ flat / 2

    expected = chances(minimize(loss, np.zeros(9), tol=1e-10).x)
    np.testing.assert_allclose(logistic.fit(100 * seen + 7, action, 0.01, weight), expected, atol=1e-4)


def test_each_players_own_lag_is_found_and_named(select, monkeypatch):
    selection = select(pd.concat(lagging(lag, monkeypatch) for lag in (0, 1, 3)))
    assert table_of_players(selection)["lag"].tolist() == [0, 1, 3]
    assert "0 for player lag 0, 1 for player lag 1, 3 for player lag 3" in notes_on_players(selection)[0]


def test_each_state_is_shown_with_the_key_that_answered_it(select, monkeypatch):
    table = lagging(3, monkeypatch)
    answers = table.assign(key=table.groupby("episode").choice.shift(-3))
    steps = lesson(select(table))
    shown = pd.DataFrame(steps.before, columns=FEATURES).assign(
        shown=np.array(["left", "right"])[steps.choice]
    )
    paired = shown.round(4).merge(answers.astype(dict.fromkeys(FEATURES, float)).round(4), on=FEATURES)
    assert len(paired) == len(shown) > len(table) / 2 and (paired.shown == paired.key).all()


@pytest.mark.parametrize("family", ["random_presses", "random_holds"])
@pytest.mark.parametrize("episodes", [5, 150])
def test_random_presses_show_no_lag_and_count_for_nothing_beside_a_player(family, episodes, select):
    presses = other_novices.record(family, [0], 1, "left", episodes).assign(participant="random")
    alone = select(presses)
    assert table_of_players(alone)[["lag", "evidence"]].to_numpy().tolist() == [[0, 0]]
    assert "No lag could be found for random" in notes_on_players(alone)[0]
    assert lesson(alone).choice.tolist() == (presses.choice == "right").tolist()
    novice = other_novices.record("sticky", [0.5], 1, "left")
    assert set(lesson(select(pd.concat([presses, novice]))).player) == {1}


def test_an_expert_is_copied_whole(select, outside_data):
    table = pd.read_csv(outside_data / "hard_files" / "play" / "state_before.csv")
    assert len(lesson(select(table))) == len(table)


@pytest.mark.parametrize("gym", [False, True])
@pytest.mark.parametrize("family", ["tapper", "random_presses"])
def test_states_logged_after_the_step_are_noticed_and_put_right(family, gym, select):
    right = other_novices.record(family, [0.5], 1, "left" if gym else "mislabelled", episodes=4)
    late = right.assign(**right.groupby("episode")[FEATURES].shift(-1)).dropna()
    task = GymnasiumSpec() if gym else None
    if gym:
        names = {name: f"observation_{place}" for place, name in enumerate(FEATURES)}
        right, late = (
            each.rename(columns=names).assign(choice=1 * (each.choice == "right"), reward=1)
            for each in (right, late)
        )
    mended, clean = select(late, task), select(right, task)
    assert "holds the state after each choice" in notes_on_players(mended)[0] and not clean.recordings.notes
    ends = clean.recordings.steps.episode_ends()
    expected = clean.recordings.steps[np.setdiff1d(np.arange(len(right)), [0, *ends, *(ends - 1)])]
    np.testing.assert_allclose(mended.recordings.steps.before, expected.before, atol=1e-6)
    assert mended.recordings.steps.choice.tolist() == expected.choice.tolist()
