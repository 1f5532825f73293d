"""IBL's similarities in each form that a user can give them."""

import itertools

import numpy as np
import pandas as pd
import pytest
import yaml

import cogserve
from cogserve_api.errors import InvalidArgument

VECTORS = {"1": [1, 0, 0.5], "2": [2, 0.4, 1], "cat": [0, 1, 0.2], "dog": [-1, 2, 0]}
ARMS = {"a": {"outcomes": [0, 2]}, "b": {"outcomes": [0, 1, 3]}}
TASK = {"kind": "bandit", "trials": 30, "stimuli": dict.fromkeys(VECTORS, ARMS)}


def cosine(a, b):
    a, b = (np.array(VECTORS[str(value)]) for value in (a, b))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


PAIRS = [[a, b, cosine(a, b)] for a, b in itertools.combinations(VECTORS, 2)]
LONG = pd.DataFrame(PAIRS, columns=["first", "second", "alike"])
SQUARE = pd.DataFrame([[cosine(a, b) for b in VECTORS] for a in VECTORS], list(VECTORS), list(VECTORS))
FILES = {
    "long": ("pairs_file", LONG.to_csv(index=False)),
    "without a header": ("pairs_file", LONG.iloc[::-1].to_csv(index=False, header=False)),
    "with row numbers": ("pairs_file", LONG.to_csv()),
    "decimal commas": ("pairs_file", "Ratings\n\n" + LONG.to_csv(index=False, sep=";", decimal=",")),
    "several columns": ("pairs_file", LONG.assign(Stimulus=LONG.alike, alike=0).to_csv(index=False)),
    "similarities first": ("pairs_file", LONG[["alike", "first", "second"]].to_csv(index=False)),
    "with ids of pairs": ("pairs_file", LONG.to_csv(index_label="id")),
    "with a rater": ("pairs_file", LONG.assign(rater="kim").set_index("rater").to_csv()),
    "with a spread": ("pairs_file", LONG.assign(sd=0.1).rename(columns={"alike": "Similarity"}).to_csv()),
    "square": ("pairs_file", SQUARE.to_csv()),
    "square in another order": ("pairs_file", SQUARE.iloc[::-1].to_csv(index_label="item")),
    "vectors": ("vectors_file", pd.DataFrame(VECTORS).T.add_prefix("v").to_csv()),
    "vectors without a header": ("vectors_file", pd.DataFrame(VECTORS).T.to_csv(header=False)),
    "vectors before their values": (
        "vectors_file",
        pd.DataFrame(VECTORS).T.add_prefix("v").assign(word=list(VECTORS)).to_csv(index=False),
    ),
    "vectors with ids": (
        "vectors_file",
        pd.DataFrame(VECTORS).T.add_prefix("v").assign(id=range(1, 5)).to_csv(index_label="word"),
    ),
    "numbered vectors": ("vectors_file", pd.DataFrame(VECTORS).T.add_prefix("v").reset_index().to_csv()),
}


def spec_with(similarity, **settings):
    return {
        "kind": "ibl",
        "default_utility": 2,
        "mismatch_penalty": 3,
        "similarity": {"stimulus": similarity},
    } | settings


def play(agent, stimuli=("1", "cat", 2, 1, "dog", "2", "cat")):
    for trial, stimulus in enumerate(stimuli):
        agent.choose(["a"], {"stimulus": stimulus})
        explained = agent.explain()
        agent.respond(trial)
    return explained


def assert_follows_the_cosine(explained):
    expected = [3 * (max(cosine("cat", each), 0) - 1) for each in explained.instance_stimulus]
    assert len(expected) >= 6 and explained.mismatch.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "similarity",
    [
        {"pairs": PAIRS},
        {"pairs": [pair for pair in PAIRS if pair[2] > 0], "otherwise": 0},
        {"values": list(VECTORS), "matrix": SQUARE.to_numpy()},
        {"vectors": {int(name) if name.isdigit() else name: np.array(row) for name, row in VECTORS.items()}},
        cosine,
    ],
)
def test_every_form_gives_the_same_mismatch(similarity):
    assert_follows_the_cosine(play(cogserve.Agent(spec_with(similarity))))


@pytest.mark.parametrize("form", FILES)
def test_a_file_is_found_beside_its_spec_and_read_as_people_save_it(form, tmp_path):
    field, text = FILES[form]
    (tmp_path / "table.csv").write_text(text)
    (tmp_path / "agent.yaml").write_text(yaml.safe_dump(spec_with({field: "table.csv"})))
    assert_follows_the_cosine(play(cogserve.Agent(tmp_path / "agent.yaml")))


def test_a_square_file_whose_values_are_numbers(tmp_path):
    (tmp_path / "table.csv").write_text(",1,2,3\n1,1,0.5,0.25\n2,0.5,1,0\n3,0.25,0,1\n")
    agent = cogserve.Agent(spec_with({"pairs_file": tmp_path / "table.csv"}, store_default=False))
    assert play(agent, [2, 3, 1]).mismatch.tolist() == [-1.5, -2.25]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("pairs_file", "id,a,b,s\n1,1,2,0.6\n2,1,3,0\n3,2,3,0.8\n"),
        ("pairs_file", "s,a,b\n0.6,1,2\n0,1,3\n0.8,2,3\n"),
        ("vectors_file", "x,y,item\n1,0,1\n0.6,0.8,2\n0,1,3\n"),
        ("vectors_file", "id,x,y\n1,1,0\n2,0.6,0.8\n3,0,1\n"),
    ],
)
def test_numbered_values_are_found_in_any_column(field, text, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    agent = cogserve.Agent(spec_with({field: tmp_path / "table.csv", "otherwise": 0}, store_default=False))
    assert play(agent, [2, 3, 1]).mismatch.tolist() == pytest.approx([-1.2, -3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,s\ncat,dog,0.5\ncat,rat,7\n", "row 3, column s: expected a similarity from 0 to 1"),
        ("a,b,s\ncat,dog,0.5\ncat,rat,0.2\n", "they lack 'dog' and 'rat'"),
        ("a,b,s\ncat,dog,0.5\ndog,cat,0.2\n", "cannot be both 0.5 and 0.2 alike"),
        ("a,b,body,sender\ncat,dog,0.5,1\n", "has no column named stimulus"),
        ("rater,a,b,s\n2,2,3,0.5\n2,2,4,0\n3,3,4,1\n", "cannot tell which two of rater, a"),
        (",cat,dog\ncat,0,0.4\ndog,0.4,0\n", "'cat' and 'cat' cannot be both 1 and 0 alike"),
    ],
)
def test_a_doubtful_table_is_refused(text, message, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(cogserve.InputError, match=message):
        cogserve.Agent(spec_with({"pairs_file": str(tmp_path / "table.csv")}))


def test_a_value_that_a_table_lacks_is_refused_and_does_no_harm():
    agent = cogserve.Agent(spec_with({"pairs": PAIRS}))
    play(agent, ["1"])
    for attempt in (
        lambda: play(agent, ["rat"]),
        lambda: agent.remember("a", 1, observation={"stimulus": "rat"}),
    ):
        with pytest.raises(InvalidArgument, match="its table lacks"):
            attempt()
    assert len(play(agent, ["2"])) == 2


def test_a_function_meets_each_pair_once_and_its_mistakes_do_no_harm():
    asked = []

    def alike(a, b):
        asked.append(frozenset((a, b)))
        return 7 if 13 in (a, b) else 1 - abs(a - b) / 10

    priors = [{"attributes": {"size": 9}, "outcome": 1}]
    agent = cogserve.Agent({"kind": "ibl", "similarity": {"size": alike}, "instances": priors}, seed=1)
    twin = cogserve.Agent(
        {"kind": "ibl", "similarity": {"size": {"min": 0, "max": 10}}, "instances": priors}, seed=1
    )
    for trial, sizes in enumerate(np.random.default_rng(0).integers(9, size=(40, 2))):
        options = [{"size": size} for size in sizes]
        assert agent.choose(options) == twin.choose(options)
        for each in (agent, twin):
            each.respond(trial % 3)
            each.remember({"size": 0.5 + trial // 20}, 2)
    assert len(asked) == len(set(asked)) == 66
    with pytest.raises(cogserve.InputError, match=r"for 13 and \S+ the function gave 7"):
        agent.choose([{"size": 13}])
    assert agent.pending is None and agent.choose(options) == twin.choose(options)


def test_a_served_agent_keeps_what_its_function_said(redis_server, start_service, tmp_path):
    server = start_service("ibl", "--redis", redis_server.url)
    agent = cogserve.Agent(spec_with(cosine), name="reader", seed=1, connect=server.address)
    play(agent, ["1", "cat", 2])
    agent.save(tmp_path / "saved")
    server.kill()
    address = start_service("ibl", "--redis", redis_server.url).address
    without = cogserve.Agent.attach("reader", address)
    play(without, [1])
    with pytest.raises(cogserve.InputError, match="to meet 'dog' it needs its function"):
        play(without, ["dog"])
    served = play(
        cogserve.Agent.attach("reader", address, similarity={"stimulus": cosine}), ["dog", "2", "cat"]
    )
    assert_follows_the_cosine(served)
    loaded = cogserve.Agent.load(tmp_path / "saved", similarity={"stimulus": cosine})
    play(loaded, [1])
    assert play(loaded, ["dog", "2", "cat"]).equals(served)


def test_a_run_stores_its_function_as_a_table(tmp_path):
    experiment = {"task": TASK, "participants": 3, "sweep": {"agent.similarity.stimulus.weight": [0, 2]}}
    by_function = cogserve.run(
        experiment | {"agent": spec_with(lambda a, b: cosine(a, b))}, tmp_path, report=False
    )
    assert by_function.trials.equals(cogserve.run(experiment | {"agent": spec_with({"pairs": PAIRS})}).trials)
    trained = cogserve.Agent.from_run(tmp_path, participant=2, condition=2)
    trained.choose(observation={"stimulus": 1})
    mismatch = trained.explain().groupby("instance_stimulus").mismatch.first()
    assert mismatch.to_dict() == pytest.approx({each: 6 * (max(cosine(1, each), 0) - 1) for each in VECTORS})


def test_a_function_of_a_task_s_attributes():
    options = {name: arm | {"attributes": {"size": size}} for size, (name, arm) in enumerate(ARMS.items())}
    trials = [
        cogserve.run(
            {
                "task": {"kind": "bandit", "options": options},
                "agent": {"kind": "ibl", "similarity": {"size": rule}},
            }
        ).trials
        for rule in (lambda a, b: 1 - abs(a - b) / 4, {"min": 0, "max": 4})
    ]
    assert trials[0].equals(trials[1])
    with pytest.raises(cogserve.InputError, match="give its 'values'"):
        cogserve.run({"task": {"kind": "cartpole"}, "agent": {"kind": "ibl", "similarity": {"angle": min}}})


def test_a_fit_finds_which_of_two_similarities_people_use(tmp_path):
    (tmp_path / "table.csv").write_text(
        LONG.assign(used=LONG.alike, unused=[0, 1, 0, 0, 1, 0]).to_csv(index=False)
    )
    good, bad = (
        {"outcomes": [0, 1], "probabilities": [0.2, 0.8]},
        {"outcomes": [0, 1], "probabilities": [0.8, 0.2]},
    )
    stimuli = {name: {"a": good, "b": bad} if name.isdigit() else {"a": bad, "b": good} for name in VECTORS}
    known = {
        "decay": 0.5,
        "temperature": 1,
        "default_utility": 1,
        "inverse_temperature": 6,
        "perseveration": 0,
    }
    agent = {"kind": "ibl_softmax", "similarity": {"stimulus": cosine}, "mismatch_penalty": 3, **known}
    task = {"kind": "bandit", "trials": 60, "stimuli": stimuli, "feedback": 0.8}
    run = cogserve.run({"task": task, "agent": agent, "participants": 60})
    both = {
        name: {"of": "stimulus", "pairs_file": str(tmp_path / "table.csv"), "weight": "free"}
        for name in ("used", "unused")
    }
    models = [
        {"kind": "ibl_softmax", "name": "one", "fixed": known | {"similarity": {"stimulus": cosine}}},
        {"kind": "ibl_softmax", "name": "both", "fixed": known | {"similarity": both}},
    ]
    fits = cogserve.fit(
        run.folder, tmp_path / "fit", task="bandit", models=models, pooled=True, held_out=0, effort=0.3
    )
    estimates = fits.parameters.set_index("parameter").estimate.to_dict()
    expected = {"mismatch_penalty": 3, "similarity.used.weight": 3, "similarity.unused.weight": 0}
    assert estimates == pytest.approx(expected, abs=0.6)
    assert not fits.checks.missed.any() and fits.regressors.value_a.notna().all()
    assert str(tmp_path / "table.csv") in (tmp_path / "fit" / "run.json").read_text().partition('"files"')[2]
    assert play(cogserve.Agent(fits.agent_spec("both"))).mismatch.min() < -2


@pytest.mark.parametrize(
    ("attempt", "hint"),
    [
        (lambda: cogserve.Agent({"kind": "ibl", "optimized_learning": True}), "base_level: approximate"),
        (
            lambda: cogserve.Agent({"kind": "ibl_softmax", "default_utility_populates": False}),
            "store_default",
        ),
        (lambda: cogserve.Agent({"kind": "ibl", "attributes": ["size"]}), "need no declaring"),
        (lambda: cogserve.Agent(["size"], noise=0.5), "need no declaring"),
        (lambda: cogserve.Agent(default_utility=5), "go in its spec"),
        (lambda: cogserve.Agent({"kind": "ibl"}, fixed_noise=True), "drawn anew"),
        (lambda: cogserve.Agent({"kind": "ibl"}).populate(["a"], 1), "remember"),
        (lambda: cogserve.Agent({"kind": "ibl"}).reset(), "forget"),
        (lambda: setattr(cogserve.Agent({"kind": "ibl"}), "decay", 1), "never change"),
    ],
)
def test_pyibl_s_names_get_a_hint(attempt, hint):
    with pytest.raises((cogserve.InputError, AttributeError), match=hint):
        attempt()
