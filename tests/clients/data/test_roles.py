"""What further columns mean: stimuli, offers, feedback, forgone payoffs, conditions and people."""

import numpy as np
import pandas as pd
import pytest

from cogserve_specs.base import InputError
from tests.reading import advice, choices, read, read_saved

NAN = np.nan
PAIRS = pd.DataFrame(
    {
        "subject": "p1",
        "l": ["sun", "moon", "star", "sun"],
        "r": ["moon", "star", "sun", ""],
        "choice": ["moon", "moon", "star", "sun"],
        "reward": [1, 0, 2, 3],
        "other": [5, NAN, 7, NAN],
        "size_l": [1, 2, 3, 4],
        "size_r": [5, 6, 7, NAN],
    }
)


def bandit(folder, table, columns="", **settings):
    named = dict(pair.split("=") for pair in columns.split(",") if pair)
    return read_saved(folder, table, "bandit", columns=named, **settings)


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        (PAIRS.choice, None),
        ([2, 1, 1, 1], None),
        ([1, 0, 0, 0], None),
        (list("RLLL"), None),
        (list("jfff"), "fj"),
    ],
)
def test_columns_for_each_option_line_up_with_the_offers(tmp_path, codes, options):
    roles = "offered=l+r,forgone=other,attribute.size=size_l+size_r"
    data = bandit(tmp_path, PAIRS.assign(choice=codes), roles, options=options and list(options))
    assert (data.labels, choices(data)) == (["moon", "star", "sun"], PAIRS.choice.tolist())
    assert data.open.astype(int).tolist() == [[1, 0, 1], [1, 1, 0], [0, 1, 1], [0, 0, 1]]
    assert data.attributes["size"].tolist() == [[5, 0, 1], [2, 6, 0], [0, 3, 7], [0, 0, 4]]
    np.testing.assert_array_equal(data.forgone, [[1, NAN, 5], [0, NAN, NAN], [NAN, 2, 7], [NAN, NAN, 3]])


def test_a_side_that_is_spelled_like_an_option_can_be_named(tmp_path):
    table = pd.DataFrame({"a": [1, 2, 2], "b": [2, 1, 1], "key": [1, 1, 2], "reward": 0})
    assert choices(bandit(tmp_path, table, "offered=a+b,side=key")) == ["1", "2", "1"]
    as_options = bandit(tmp_path, table, "offered=a+b,choice=key")
    assert choices(as_options) == ["1", "1", "2"]
    assert "offered=a+b,side=key says otherwise" in as_options.notes[0]


@pytest.mark.parametrize("first", [0, 1])
def test_choices_that_could_be_options_or_sides_are_refused_until_the_user_says(tmp_path, first):
    table = first + pd.DataFrame({"stim_left": [0, 1, 1], "stim_right": [1, 0, 0], "choice": [0, 0, 1]})
    table.assign(reward=1).to_csv(path := tmp_path / "log.csv", index=False)
    as_options, as_sides = advice(path, "bandit", "could name that option, or the one in stim_left")
    assert read(path, "bandit", **as_options).trials.action.tolist() == [0, 0, 1]
    assert read(path, "bandit", **as_sides).trials.action.tolist() == [0, 1, 0]

    staying = table.assign(stim_left=first, stim_right=first + 1, reward=1)
    assert bandit(tmp_path, staying, "offered=stim_left+stim_right").trials.action.tolist() == [0, 0, 1]


@pytest.mark.parametrize("people", [3, 700])
def test_ids_under_an_unknown_header_are_not_taken_for_one_person(tmp_path, people):
    ids = np.repeat(101 + np.arange(people), 12)
    table = pd.DataFrame({"koehenkilo": ids, "choice": list("ab") * 6 * people, "reward": 1})
    table.to_csv(path := tmp_path / "log.csv", index=False)
    many, one = advice(path, "bandit", "no column is known to hold ids, but koehenkilo")
    assert [len(read(path, "bandit", **each).people) for each in (many, one)] == [people, 1]

    counted = bandit(tmp_path, table.assign(trial=np.arange(len(table))))
    assert len(counted.people) == 1 and "--columns participant=koehenkilo" in counted.notes[0]
    assert len(bandit(tmp_path, table.assign(koehenkilo=ids / 1000)).people) == 1


def test_the_unseen_design_is_kept_apart_from_what_was_shown(tmp_path):
    table = "id,choice,reward,p_safe,p_risky,x,y,right\n7,safe,-1,20,80,0,-1,risky\n7,risky,1,50,100,1,9,\n"
    data = bandit(tmp_path, table, "chances=p_safe+p_risky,payoffs=x+y,best=right")
    assert (data.labels, data.forgone) == (["risky", "safe"], None)
    np.testing.assert_allclose(data.means, [[0.6, -0.6], [1, 0]])
    assert (data.payoffs.tolist(), data.best.tolist()) == ([[0, -1], [1, 9]], [[True, False], [False, False]])


def test_a_blank_payoff_is_refused_until_it_is_known_to_be_withheld(tmp_path):
    (tmp_path / "log.csv").write_text("choice,reward\na,1\nb,\nb,0\n")
    [settings] = advice(tmp_path / "log.csv", "bandit", "row 3, column reward: expected a number")
    np.testing.assert_array_equal(
        read(tmp_path / "log.csv", "bandit", **settings).shown_rewards(), [1, NAN, 0]
    )
    flagged = bandit(tmp_path, "choice,reward,seen\na,1,yes\nb,5,no\n", "feedback=seen")
    assert (flagged.trials.reward.tolist(), flagged.trials.feedback.tolist()) == ([1, 5], [True, False])


def test_set_sizes_come_from_each_persons_own_blocks(tmp_path):
    table = pd.DataFrame(
        {
            "subject": list("pppppppqqqq"),
            "block": list("11222221122"),
            "cue": list("aabcdbcabab"),
            "reward": 1,
        }
    ).assign(choice=list("xyxyxyxyxyx"))
    assert bandit(tmp_path, table, "stimulus=cue").observation.set_size.tolist() == [1, 1, *[3] * 5, *[2] * 4]
    assert list(bandit(tmp_path, table[table.subject == "q"], "stimulus=cue").observation) == ["stimulus"]
    reused = table.assign(cue=list("aaabcababab"))
    assert bandit(tmp_path, reused, "stimulus=cue,session=block").observation.set_size[:3].tolist() == [
        1,
        1,
        3,
    ]


def test_each_stimulus_may_have_options_of_its_own(tmp_path):
    table = pd.DataFrame({"pair": [1, 2] * 3, "choice": list("acbdac"), "reward": 1})
    assert bandit(tmp_path, table).open[:2].astype(int).tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]


def test_a_stimulus_that_is_the_chosen_picture_is_named_and_not_used(tmp_path):
    data = bandit(tmp_path, pd.DataFrame({"stimulus": list("xyxxyx"), "choice": list("abaaba"), "reward": 1}))
    assert data.observation is None and "stimulus (x, y) is not used" in data.notes[0]


def test_a_condition_starts_a_session_and_people_keep_their_own_columns(tmp_path):
    table = pd.DataFrame(
        {
            "subject": list("ppppqq"),
            "drug": ["on", "off", "off", "on", "off", "on"],
            "age": [30, "", "", "", "NA", "NA"],
            "sex": list("ffffmm"),
            "rt": [1, 1, 1, 1, 2, 3],
            "choice": list("aabbab"),
            "reward": [3, 1, 4, 1, 5, 9],
        }
    )
    data = bandit(tmp_path, table, "condition=drug")
    assert data.trials.condition.tolist() == ["on", "on", "off", "off", "off", "on"]
    assert data.session_starts().tolist() == [0, 2, 4, 5, 6]
    expected = pd.DataFrame({"age": [30, NAN], "sex": ["f", "m"]}, pd.Index(["p", "q"], name="participant"))
    pd.testing.assert_frame_equal(data.people, expected)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["rt>150"], [7, 5]),
        (["rt<=150"], [2]),
        (["part!=b", "rt >= 150"], [2, 5]),
        (["part=a", "part=c"], [2, 5, 1]),
        (["rt!="], [2, 7, 5]),
        ({"rt": "150.0"}, [2]),
    ],
)
def test_where_takes_comparisons(tmp_path, where, kept):
    table = "part,rt,choice,reward\na,150,x,2\nb,151,y,7\nc,900,x,5\nc,,y,1\n"
    assert bandit(tmp_path, table, where=where, options=["x", "y"]).trials.reward.tolist() == kept


REFUSED = {
    "0 could be an option or a missed trial": ("choice,reward\n1,1\n2,1\n0,0\n1,0\n", [3, 4]),
    "-1 could be an option or a missed trial": ("choice,reward\n1,1\n2,1\n-1,0\n-1,1\n", [2, 4]),
    "a payoff but no choice": ("choice,reward\n1,1\n2,1\n,1\n", [2]),
    "could both be the choice": ("choice,response,reward\n1,f,1\n2,f,0\n2,j,0\n", [3, 3]),
    "could both be the net": ("choice,reward,points\n1,1,0\n2,0,30\n2,0,20\n", [3, 3]),
    "looks like a running total": (
        "choice,points\n" + "".join(f"{n % 2},{n // 2}\n" for n in range(12)),
        [12, 12],
    ),
    "changes of a running total": ("choice,balance\n1,2000\n2,2100\n1,1900\n", [2]),
    "half tells them apart": ("half,trial,choice,reward\nx,1,a,1\nx,2,b,0\ny,1,a,1\ny,2,b,1\n", [4] * 4),
    "may hold each option's payoff": ("choice,reward_1,reward_2\n0,1,5\n1,2,6\n", [2]),
}


@pytest.mark.parametrize("problem", REFUSED)
def test_every_way_that_a_refusal_offers_works(tmp_path, problem):
    text, trials = REFUSED[problem]
    (tmp_path / "log.csv").write_text(text)
    ways = advice(tmp_path / "log.csv", "bandit", problem)
    assert [len(read(tmp_path / "log.csv", "bandit", **way).trials) for way in ways] == trials


def test_keys_beside_pictures_that_change_sides_must_be_explained(tmp_path):
    (tmp_path / "log.csv").write_text(
        "imgLeft,imgRight,key,reward\nsun,moon,f,1\nmoon,sun,j,1\nmoon,sun,f,0\n"
    )
    offered, sides, as_it_is = advice(tmp_path / "log.csv", "bandit", "change from trial to trial")
    assert choices(read(tmp_path / "log.csv", "bandit", **offered, **sides)) == ["sun", "sun", "moon"]
    assert choices(read(tmp_path / "log.csv", "bandit", **as_it_is)) == ["f", "j", "f"]


@pytest.mark.parametrize(
    ("column", "cells", "named"),
    [
        ("kind", ["forced", "free", "free", "free"], "--columns forced=kind"),
        ("too_slow", [0, 0, 1, 0], "--where too_slow=0"),
        ("context", [1, 2, 1, 2], "--columns stimulus=context"),
        ("counterfactual", [1, 0, 3, 0], "--columns forgone=counterfactual"),
        ("show_feedback", [1, 0, 1, 1], "--columns feedback=show_feedback"),
        ("good_side", list("llrl"), "--columns offered="),
        ("mood", [4, 2, 2, 1], "Not used: mood."),
    ],
)
def test_no_column_is_passed_over_in_silence(tmp_path, column, cells, named):
    data = bandit(tmp_path, pd.DataFrame({"choice": list("abba"), "reward": [1, 0, 1, 1], column: cells}))
    assert named in data.notes[0]


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ("stimulis=l", "did you mean stimulus"),
        ("means=size_l+size_r", "2 column.* for 3 options"),
        ("forgone=other", "row 2, column other: expected one other option"),
        ("offered=l+r,forgone=size_l+size_r", "row 2, column size_l: expected the reward"),
        ("best=subject", "row 2, column subject: expected one of moon, star, sun"),
        ("forced=reward,net=reward", "row 4, column reward: expected true or false"),
        ("set_size=size_l", "--columns stimulus=NAME"),
    ],
)
def test_a_role_that_does_not_fit_is_refused(tmp_path, columns, complaint):
    with pytest.raises(InputError, match=complaint):
        bandit(tmp_path, PAIRS, columns if "offered" in columns else f"offered=,{columns}")


def test_each_persons_decks_are_put_in_the_usual_order(tmp_path):
    cards = pd.DataFrame({"real": list("AABBCCDD"), "win": [100] * 4 + [50] * 4})
    cards["loss"] = [0, 250, 0, 1250, 0, 50, 0, 250]
    people = [
        cards.assign(subject=order, deck=cards.real.map(dict(zip("ABCD", order, strict=True))))
        for order in ("1234", "4231", "3412")
    ]
    table = pd.concat(people).drop(columns="real")
    assert choices(read_saved(tmp_path, table)) == list("AABBCCDD") * 3
    assert choices(read_saved(tmp_path, table, options=list("1234")))[8:16] == list("DDBBCCAA")


PARADIGMS = {
    "twostep_kool2016": ("two_step", "", 206, 49_500),
    "gonogo_guitartmasip": ("go_nogo", "", 30, 7200),
    "rlwm_collins": ("bandit", "session=block,stimulus=stimulus,best=correct_choice", 164, 99_584),
    "restless_bahrami2020": ("bandit", "payoffs=payoff1+payoff2+payoff3+payoff4", 965, 139_816),
    "pairs_palminteri": ("bandit", "stimulus=state,forgone=forgone", 125, 15_765),
    "bandit_dezfouli2019": ("bandit", "session=block", 101, 132_251),
    "bandit_gershman2018": ("bandit", "session=block,means=mean1+mean2", 89, 17_800),
    "horizon_wilson": ("bandit", "session=block,forced=forced,means=mean1+mean2", 60, 67_200),
    "phishing_singh2019": ("bandit", "stimulus=email,feedback=feedback,best=truth", 296, 17_760),
}


@pytest.mark.parametrize("name", PARADIGMS)
def test_real_designs_give_their_known_free_choices(outside_data, name):
    task, roles, people, free = PARADIGMS[name]
    columns = dict(pair.split("=") for pair in roles.split(",") if pair)
    data = read(outside_data / f"paradigms/{name}.csv.gz", task, columns=columns)
    assert (len(data.people), data.is_free().sum(), data.doubt) == (people, free, None)
    assert (data.forgone is not None) == ("forgone" in columns)


@pytest.mark.parametrize(
    "column",
    [
        {"forced": [0, "b", "", "a"]},
        {"kind": ["free", "forced left", "unforced", "Forced"]},
        {"is_free": [1, 0, 1, 0]},
    ],
    ids=str,
)
def test_forced_trials_may_be_marked_in_several_ways(tmp_path, column):
    table = pd.DataFrame({"choice": list("abba"), "reward": [1, 0, 1, 1], **column})
    assert bandit(tmp_path, table, f"forced={min(column)}").is_free().tolist() == [True, False, True, False]


def test_numbered_offers_are_found_where_the_choices_are_among_them(tmp_path):
    table = PAIRS[:3].rename(columns={"l": "option1", "r": "option2"})[
        ["option1", "option2", "choice", "reward"]
    ]
    assert bandit(tmp_path, table).open.sum(axis=1).tolist() == [2, 2, 2]


def test_rows_of_another_kind_are_named_in_the_refusal(tmp_path):
    rows = ["igt,deck1,100,0", "wait,0,100,0", "igt,deck4,50,250", "info,57,50,250"]
    (tmp_path / "log.csv").write_text("\n".join(["trialcode,response,gain,loss", *rows]))
    _, only_cards = advice(tmp_path / "log.csv", "iowa", "expected a deck")
    assert choices(read(tmp_path / "log.csv", **only_cards)) == ["A", "D"]


def test_somebody_whose_initials_look_like_a_blank_is_a_person(tmp_path):
    table = pd.DataFrame(
        {"subject": ["NA", "NA", "Zo\u00eb", "Zoe\u0308"], "choice": list("abba"), "reward": 1}
    )
    data = bandit(tmp_path, table)
    assert list(data.people.index) == ["NA", "Zoë"] and "The id NA" in data.notes[0]
