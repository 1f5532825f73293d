import json

import jsonschema
import pytest
import yaml

from cogserve_specs.base import InputError
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import PACKAGE, load
from cogserve_specs.schema import experiment_schema

GOOD = "task: {kind: bandit}\nagent:\n  kind: ibl\n"
NAMED = "task: {kind: bandit}\nagents: {usual: {kind: ibl}, forgetful: {kind: ibl, decay: 2}}\n"
LONG = GOOD + "participants: 10000\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


def read(tmp_path, content, name="spec.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load(tmp_path / name, Experiment)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (GOOD + "  decya: 1\n", "line 4: agent.decya: unknown key; did you mean 'decay'?"),
        (GOOD + "partcipants: 1\n", "line 4: partcipants: unknown key; did you mean 'participants'?"),
        (
            GOOD + "  similarity:\n    x: {wieght: 1}\n",
            "line 5: agent.similarity.x.wieght: unknown key; did you mean 'weight'?",
        ),
        (
            "task: {kind: bandit}\nagents:\n- kind: random\n- kind: ibl\n  nois: 1\n",
            "line 5: agents.1.nois: unknown key; did you mean 'noise'?",
        ),
        (
            GOOD + "phases:\n- name: a\n  episods: 2\n",
            "line 6: phases.0.episods: unknown key; did you mean 'episodes'?",
        ),
        (
            GOOD + "sweep:\n  agent.decya: [1]\n",
            "line 5: sweep.agent.decya: unknown key; did you mean 'decay'?",
        ),
        (
            GOOD + "sweep:\n  agent.decay: [1, -1]\n",
            "line 5: sweep.agent.decay: must be greater than or equal to 0, not -1",
        ),
        (
            GOOD + "sweep:\n  task.options.Safe.outcomes: [[1]]\n",
            "line 5: sweep.task.options.Safe.outcomes: options has no 'Safe'",
        ),
        (GOOD + "sweep: {task.options.third: [{mean: 1}]}\n", "options has no 'third'"),
        (GOOD + "sweep: {task.options.safe.mean: [1], task.options: [{a: {mean: 1}}]}\n", "has no 'safe'"),
        (NAMED + "sweep:\n  agent.decay: [1]\n", "line 4: sweep.agent.decay: the agents are told apart by"),
        (NAMED + "per_participant: {agent.decay: {uniform: [0, 1]}}\n", "the agents are told apart by"),
        (LONG + "sweep: {task.trials: [6e6, 6e6]}\n", "1.2e+11 steps, over the limit of 1e+11"),
        (LONG + "episodes: 2\nevaluate: {episodes: 1e5}\n", "2e+11 steps, over the limit"),
        (GOOD + "participants: 2.5\n", "line 4: participants: must be"),
        (GOOD + "sweep:\n  seed: [1]\n", "line 5: sweep.seed: a swept field starts with"),
        (GOOD + "  decay: -1\n", "line 4: agent.decay: must be greater than or equal to 0, not -1"),
        (GOOD + "  noise: .nan\n", "line 4: agent.noise: must be a finite number"),
        (GOOD + "  noise: true\n", "line 4: agent.noise: cannot be true"),
        (GOOD + "  noise: 0,25\n", "line 4: agent.noise: must be a number"),
        (GOOD + "  decay: 1\n  decay: 2\n", "line 5: each key must be plain text, and appear once"),
        (GOOD + "participants: 1e12\n", "line 4: participants: must be"),
        (GOOD + "participants: 1000000\nsweep: {agent.decay: [1, 2, 3]}\n", "over the limit of 2,000,000"),
        (
            GOOD + f"sweep: {{agent.decay: {[1] * 200}, agent.noise: {[1] * 200}}}\n",
            "over the limit of 10,000",
        ),
        (GOOD + "per_participant: {agent.decay: [1, 2]}\n", "2 values were given for 100 participants"),
        (
            GOOD + "per_participant: {agent.decay: {uniform: [-1, 1]}}\n",
            "line 4: per_participant.agent.decay: must be",
        ),
        (GOOD.replace("ibl", "IBL"), "unknown kind 'IBL'; did you mean 'ibl'?"),
        (GOOD.replace("bandit", "iowa, decks_file: absent.csv"), "task.decks_file: there is no file"),
        (GOOD.replace("bandit", "iowa, decks: bechara2000, use: [B]"), "the decks run out after 60 cards"),
        (
            GOOD.replace("bandit", "bandit, options: {a: {outcomes: [1, 2], probabilities: [.5, .6]}}"),
            "add up to 1.1",
        ),
        (
            GOOD.replace("bandit", "balls").replace("ibl", "pvl_delta"),
            "pvl_delta cannot play this balls task: it needs",
        ),
        ("agent: {kind: ibl}\n", "task: this is required"),
        (GOOD + "name: !!python/object/apply:os.getcwd []\n", "name: must be a string"),
        (BOMB, "values once its aliases are expanded"),
        ("a: &a [*a]\n", "nested more than 30 deep"),
        ("a: " + "[" * 5000, "nested more than 30 deep"),
        ("a: b\n c: [", "line 2"),
        ("", "is not a spec"),
        ("#" * 2**21, "over the limit of 1 MB"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_one_line_that_names_its_cause(tmp_path, text, complaint):
    with pytest.raises(InputError) as raised:
        read(tmp_path, text)
    assert complaint in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = GOOD + "name: café\n"
    as_json = json.dumps(yaml.safe_load(text), indent="\t", ensure_ascii=False)
    for content, name in ((text, "spec.yaml"), (as_json, "spec.JSON")):
        assert read(tmp_path, content.replace("\n", "\r\n").encode(encoding), name) == read(tmp_path, text)


def test_values_mean_what_they_say(tmp_path):
    options = "options: {no: {mean: 1e3}, 007: {mean: 010}}"
    spec = read(tmp_path, GOOD.replace("bandit", f"bandit, forgone: yes, {options}") + "name: 2026-01-01\n")
    assert {label: arm.mean for label, arm in spec.task.options.items()} == {"no": 1000, "007": 10}
    assert (spec.name, spec.task.forgone) == ("2026-01-01", True)


def test_a_sweep_is_every_combination_and_can_reach_inside_a_field():
    sweep = {"agent.decay": [1, 2], "task.options.safe.outcomes": [[1], [2]]}
    conditions = load(yaml.safe_load(GOOD) | {"sweep": sweep}, Experiment).conditions
    cells = [(each.agent.decay, each.task.options["safe"].outcomes) for each in conditions]
    assert cells == [(1, [1]), (1, [2]), (2, [1]), (2, [2])]


def test_a_swept_preset_takes_effect_under_the_users_own_values():
    def agents(agent, **more):
        return [
            each.agent
            for each in load({"task": {"kind": "cartpole"}, "agent": agent, **more}, Experiment).conditions
        ]

    paper = {"kind": "dqn", "preset": "paper", "batch_size": 7}
    plain = {"kind": "dqn", "batch_size": 7}
    default = agents(plain)[0].preset
    for start in (paper, plain):
        swept = agents(start, sweep={"agent.preset": ["paper", default]})
        assert [each.model_dump() for each in swept] == [
            agents(paper)[0].model_dump(),
            agents(plain)[0].model_dump(),
        ]


@pytest.mark.parametrize(
    "path",
    [path for path in sorted((PACKAGE / "bundled").glob("*.yaml")) if "\nagent" in path.read_text()],
    ids=lambda path: path.stem,
)
def test_the_schema_accepts_bundled_specs_and_refuses_a_misspelling(path):
    validator, spec = jsonschema.Draft202012Validator(experiment_schema()), yaml.safe_load(path.read_text())
    validator.validate(spec)
    validator.validate(load(path.stem, Experiment).model_dump(mode="json"))
    assert not validator.is_valid(spec | {"task": spec["task"] | {"trails": 3}})


def test_json_escapes_are_read_as_json_means_them(tmp_path):
    spec = {"name": "\N{GAME DIE}", "task": {"kind": "bandit", "options": {"\N{GAME DIE}": {"mean": 1}}}}
    loaded = read(tmp_path, json.dumps(spec | {"agent": {"kind": "ibl"}}), "spec.json")
    assert [loaded.name, *loaded.task.options] == ["\N{GAME DIE}"] * 2


def test_numbers_follow_yaml_1_2_and_a_label_keeps_its_spelling(tmp_path):
    text = """
participants: 1e3
task: {kind: bandit, options: {1.50: {mean: 1}, 1e3: {mean: 2}}}
agent:
  kind: ibl
  instances:
    - {option: 1.50, outcome: 1}
    - {option: 1e3, outcome: 1}
    - {attributes: {a: 1e-3, b: "1e-3", c: -.5E+1, d: 0x10, e: 1:30}, outcome: 1}
"""
    spec = read(tmp_path, text)
    assert spec.participants == 1000
    assert [each.option for each in spec.agent.instances[:2]] == list(spec.task.options) == ["1.50", "1e3"]
    assert spec.agent.instances[2].attributes == {"a": 0.001, "b": "1e-3", "c": -5, "d": 16, "e": "1:30"}


@pytest.mark.parametrize("name", ["spec.json", "spec.yaml"])
def test_an_external_server_gets_the_json_that_was_written(tmp_path, name):
    settings = {"rate": 1e-05, "big": 1e22, "whole": 3, "text": "1e-05", "list": [None, True, "no", "a/b"]}
    text = json.dumps({"task": {"kind": "bandit"}, "agent": {"kind": "external", "settings": settings}})
    assert read(tmp_path, text, name).agent.to_wire() == json.dumps(settings)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            '{"task": {"kind": "bandit"},\n\t"agent": {"kind": "ibl", "decay": -1}}',
            "line 2: agent.decay: must be",
        ),
        ('{"task": {"kind": "bandit"},\n}', "line 2: this is not JSON"),
        ('{"seed": 1, "seed": 2}', "'seed' appears twice"),
        ('{"a": ' + "[" * 50 + "]" * 50 + "}", "nested more than 30 deep"),
        ("[" * 100_000, "nested more than 30 deep"),
        (
            '{"task": {"kind": "bandit"}, "agent": {"kind": "ibl"}, "seed": ' + "9" * 5000 + "}",
            "seed: must be",
        ),
        ("[]", "is not a spec"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_mistake_in_json_is_named(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tmp_path, text, "spec.json")
