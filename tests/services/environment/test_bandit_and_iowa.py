import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cogserve
from cogserve_specs.files import PACKAGE


def play(participants=1, **task):
    return cogserve.run({"participants": participants, "task": task, "agent": {"kind": "random"}})


def cards(trials, deck):
    return list(map(tuple, trials.loc[trials.choice == deck, ["win", "loss"]].to_numpy().tolist()))


def published(name):
    return pd.read_csv(PACKAGE / "data" / f"{name}.csv").rename(columns={"deck": "choice"})


def test_a_bandit_pays_by_its_distributions():
    options = {
        "dice": {"outcomes": [1, 2, 5, 9], "probabilities": [0.2, 0, 0.7, 0.1]},
        "bell": {"mean": -3, "sd": 2},
    }
    trials = play(200, kind="bandit", options=options).trials
    counts = trials.query("choice == 'dice'").reward.value_counts().sort_index()
    assert counts.index.tolist() == [1, 5, 9]
    assert stats.chisquare(counts, counts.sum() * np.array([0.2, 0.7, 0.1])).pvalue > 0.001
    assert stats.kstest(trials.query("choice == 'bell'").reward, stats.norm(-3, 2).cdf).pvalue > 0.001


def test_the_reward_is_the_chosen_options_payoff():
    trials = play(5, kind="bandit", forgone=True).trials
    assert (trials.reward == np.where(trials.choice == "safe", trials.payoff_safe, trials.payoff_risky)).all()


def test_the_1994_decks_come_in_order_and_start_again():
    results = play(kind="iowa", trials=400)
    for deck in "ABCD":
        drawn = cards(results.trials, deck)
        assert drawn == (cards(published("bechara1994"), deck) * 5)[: len(drawn)]
    assert (results.trials.reward == results.trials.win + results.trials.loss).all()
    assert results.episodes.advantageous[0] == results.trials.choice.isin(["C", "D"]).mean()


def test_the_2000_decks_run_out():
    for _, trials in play(20, kind="iowa", decks="bechara2000", use=["B", "D"], trials=120).trials.groupby(
        "participant"
    ):
        assert all(cards(trials, deck) == cards(published("bechara2000"), deck) for deck in "BD")
        assert json.loads(trials.options.iloc[-1]) == [trials.choice.iloc[-1]]


@pytest.mark.parametrize(("shuffle", "block"), [("blocks", 10), ("deck", 40)])
def test_shuffling_keeps_each_blocks_cards(shuffle, block):
    trials = play(2, kind="iowa", use=["A"], shuffle=shuffle, trials=80).trials
    deck = cards(published("bechara1994"), "A")
    passes = [cards(trials, "A")[start : start + 40] for start in range(0, 160, 40)]
    assert len({tuple(each) for each in [deck, *passes]}) == 5
    for drawn in passes:
        assert all(
            sorted(drawn[at : at + block]) == sorted(deck[at : at + block]) for at in range(0, 40, block)
        )


@pytest.mark.parametrize(
    "table",
    [
        "deck,win,loss\nX,1.5,0\nX,2,-3\nTotal,3.5,-3\n",
        "My decks\r\n\r\nDeck;Card;Win;Loss\r\nX;2;2;3\r\nX;1;1,5;0\r\n",
    ],
)
def test_a_users_own_decks(table, tmp_path):
    (tmp_path / "decks.csv").write_text(table)
    results = play(kind="iowa", decks_file=str(tmp_path / "decks.csv"), trials=3)
    assert results.trials.reward.tolist() == [1.5, -1, 1.5]
    assert list(results.manifest["files"]) == [str(tmp_path / "decks.csv")]


def test_a_card_given_twice_is_named(tmp_path):
    (tmp_path / "decks.csv").write_text("deck,card,win,loss\nX,1,1,0\nX,1,2,0\n")
    with pytest.raises(cogserve.InputError, match="row 3, column card"):
        play(kind="iowa", decks_file=str(tmp_path / "decks.csv"))


@pytest.mark.parametrize("name", ["decks/bechara1994.csv", "decks/bechara2000.csv", "technion/problems.csv"])
def test_the_bundled_figures_are_the_published_ones(name, outside_data):
    bundled = PACKAGE / "data" / name.replace("decks/", "").replace("/problems", "")
    pd.testing.assert_frame_equal(pd.read_csv(bundled), pd.read_csv(outside_data / name))
