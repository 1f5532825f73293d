import pandas as pd
import pytest

import cogserve
from cogserve.replications import iowa
from cogserve.replications.boolean.four_decks import PEOPLE
from cogserve.replications.study import Study, replicate


class QuickStudy(Study):
    def run(self, name, spec):
        if spec["agent"]["kind"] == "dqn":
            spec["agent"] |= {"priming_updates": 50, "online": False}
        return super().run(name, spec)


def test_real_people_prime_both_agents_beside_a_control(outside_data, tmp_path, monkeypatch):
    monkeypatch.setattr(iowa, "AGENTS", 4)
    findings = replicate("iowa", QuickStudy(tmp_path / "study", demonstrations=[outside_data / "many_labs"]))
    assert "617 people" in findings.about and "another task than the paper's" in findings.about
    claims, agents = pd.read_csv(tmp_path / "study" / "claims.csv"), findings.tables["agents"]
    means = agents.groupby(["shown", "agent", "teachers"])["test"].mean().unstack()
    gains = (means[10] - means[1]).unstack()[["ibl", "dqn"]]
    assert claims.ours.tolist() == gains.loc["people"].tolist() and claims.proposal.all()
    assert claims.control_value.tolist() == gains.loc["random choosers"].tolist()


def test_the_peoples_curve_that_the_boolean_study_draws_is_theirs(outside_data, tmp_path):
    people = iowa.read_people(Study(tmp_path, demonstrations=[outside_data / "many_labs"]))
    block = people.groupby("participant").cumcount() // 10
    shares = (
        people.choice.isin(["C", "D"]).groupby([block, people.participant]).mean().groupby(level=0).mean()
    )
    assert shares[:10].tolist() == pytest.approx(PEOPLE, abs=0.001)


@pytest.mark.parametrize(("files", "cause"), [(0, "needs one --demonstrations"), (1, "at least 10 people")])
def test_too_few_people_are_refused_before_anything_is_written(files, cause, outside_data, tmp_path):
    one_person = outside_data / "lab_files" / "pygame_IGT_DD-0635.csv"
    with pytest.raises(cogserve.InputError, match=cause):
        replicate("iowa", Study(tmp_path / "study", demonstrations=[one_person] * files))
    assert not (tmp_path / "study").exists()
