"""Taking one cohort through its phases: blocks of episodes, tests between them, and stop rules."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cogserve.playing.loop import Episodes, Loop
from cogserve.playing.session import Session
from cogserve.playing.testing import tests
from cogserve.playing.transfer import player_on
from cogserve.priming.lessons import prime
from cogserve.running.means import Means
from cogserve.running.recorder import Recorder
from cogserve_api.arrays import AnyArray, Floats, Ints, pack, unpack_indices
from cogserve_api.sealed import blob, parse, take_blob
from cogserve_api.v1.play_pb2 import Situation
from cogserve_specs.phases import Phase


class Progression:
    def __init__(self, session: Session, recorder: Recorder | None) -> None:
        """Without a recorder it only plays."""
        self.session, self.recorder, self.primed = session, recorder, False
        self.everyone = np.arange(session.job.size)
        self.returns: list[float] = []  # the first member's mean in each finished phase, to check a replay by
        self._enter(session.phase_number)

    def _enter(self, phase_number: int) -> None:
        session = self.session
        self.phase_number = session.phase_number = phase_number
        self.task = session.environment.task
        self.score_names = ["steps", "return", *self.task.measures]
        self.loop = Loop(session.environment, player_on(self.task, session.agents))
        self.dealt = 0  # episodes of this phase, counting the block in play
        self.stopped = np.zeros(session.job.size, np.bool_)
        self.phase_means, self.block_means = self._new_means(), self._new_means()

    def steps(self) -> Iterator[None]:
        """Play on, pausing wherever `position` is enough to carry on from."""
        if not self.primed:
            for curves in prime(self.session):
                if self.recorder:
                    members, iteration = curves.pop("member"), curves.pop("iteration")
                    self.recorder.add("training", members, {"iteration": iteration, **curves})
            self.primed = True
            if self.recorder:
                self.recorder.spill()
        for phase in self.session.job.phases[self.phase_number :]:
            if self.recorder:
                self.recorder.phase = phase.name
            if phase.learn:
                yield from self._learn(phase)
            else:
                self._test(phase)
            self._finish(phase)

    def share_done(self) -> float:
        phases, loop = self.session.job.phases, self.loop
        episodes = np.mean(loop.episode - 1 + loop.step / max(self.task.max_steps, 1))
        within = episodes / phases[min(self.phase_number, len(phases) - 1)].length(self.task.cases)
        return float((self.phase_number + within) / len(phases))

    def position(self) -> dict[str, AnyArray]:
        counters, situation = np.array([self.phase_number, self.dealt]), Situation()
        self.loop.environment.packer.write_view(self.loop.view, situation)
        pending = {"situation": blob(situation), "choices": blob(pack(self.loop.choices, np.int32))}
        return {"counters": counters, **pending, **self._arrays()}

    def resume(self, position: dict[str, AnyArray], task: bytes, agents: bytes) -> None:
        """`task` and `agents` are the cohorts' snapshots."""
        self._enter(int(position["counters"][0]))
        self.session.environment.restore(task)
        self.session.agents.restore(agents)
        self.primed, self.dealt = True, int(position["counters"][1])
        self.loop.view = self.loop.environment.read_view(parse(Situation, take_blob(position, "situation")))
        self.loop.choices = unpack_indices(take_blob(position, "choices"), "choices")
        for name, values in self._arrays().items():
            values[...] = position[name]

    def _learn(self, phase: Phase) -> Iterator[None]:
        length, epoch = phase.length(self.task.cases), max(self.task.cases, 1)
        block = epoch * phase.evaluate.every if phase.evaluate else epoch if phase.stop else length
        while self.loop.playing or (self.dealt < length and not self.stopped.all()):
            active = np.flatnonzero(~self.stopped)
            if not self.loop.playing:
                episodes = min(block, length - self.dealt)
                self.loop.start(active, episodes)
                self.dealt += episodes
                self.block_means.totals[:] = 0
            while self.loop.playing:
                yield
                if ended := self._advance(self.loop):
                    self.phase_means.add(ended.lanes, ended.scores)
                    if phase.stop and not phase.evaluate:
                        self.block_means.add(ended.lanes, ended.scores)
            if phase.evaluate or phase.stop:
                self._review(phase, active, epochs=self.dealt // epoch)

    def _review(self, phase: Phase, members: Ints, epochs: int) -> None:
        means = self.block_means
        if phase.evaluate:
            episodes = phase.test_length(self.task.cases)
            for loop, member in tests(self.session, members, episodes, f"{phase.name} {self.dealt}"):
                means.add(member, self._scores(loop, lambda loop: loop.advance()[1]))
        measures = self._named(means.of(members), self.session.agents.measure(members))
        if phase.evaluate and self.recorder:
            when = {"epoch": np.full(len(members), epochs), "episode": np.full(len(members), self.dealt)}
            self.recorder.add("evaluations", members, when | measures)
        for rule in phase.stop:
            values = measures[rule.measure]
            self.stopped[members] |= (
                values <= rule.at_most if rule.at_least is None else values >= rule.at_least
            )

    def _test(self, phase: Phase) -> None:
        length, agent_measures = phase.length(self.task.cases), self.session.agents.measure(self.everyone)
        recorded = self.session.job.save_trials and self.recorder is not None
        for loop, member in tests(self.session, self.everyone, length, phase.name, recorded):
            advance = partial(self._advance, agent_measures=agent_measures[member])
            self.phase_means.add(member, self._scores(loop, advance))
            if self.recorder:
                self.recorder.spill(member)
        self.loop.episode[:] = length + 1

    def _scores(self, test: Loop, advance: Callable[[Loop], Episodes | None]) -> Floats:
        """Play a test to its end. The scores are by lane: in order of episode, however lanes were batched."""
        scores = np.empty((test.environment.size, len(self.score_names)))
        while test.playing:
            if ended := advance(test):
                scores[ended.lanes] = ended.scores
        return scores

    def _advance(self, loop: Loop, agent_measures: Floats | None = None) -> Episodes | None:
        """Play a turn and record it. In a test, `agent_measures` has a row for each lane."""
        trials = self.recorder.trials_of(loop) if self.recorder and self.session.job.save_trials else None
        turn, ended = loop.advance()
        if trials:
            trials.add(turn)
        if self.recorder and ended and self.session.job.save_episodes:
            own = ended.agent_measures if agent_measures is None else agent_measures[ended.lanes]
            self.recorder.add_episodes(ended._replace(agent_measures=own))
        return ended

    def _finish(self, phase: Phase) -> None:
        if self.recorder:
            job = self.session.job
            columns: dict[str, AnyArray] = {f"agent.{name}": job.parameters[name] for name in job.reported}
            columns["episodes"] = self.loop.episode - 1
            if phase.stop:
                columns["stopped"] = self.stopped.astype(np.float64)
            measures = self._named(
                self.phase_means.of(self.everyone), self.session.agents.measure(self.everyone)
            )
            self.recorder.add("participants", self.everyone, columns | measures)
            self.recorder.spill()
        self.returns.append(float(self.phase_means.of(self.everyone[:1])[0, 1]))
        self._enter(self.phase_number + 1)

    def _named(self, scores: Floats, agent_measures: Floats) -> dict[str, AnyArray]:
        names = [*self.score_names, *self.session.agents.measures]
        return dict(zip(names, [*scores.T, *agent_measures.T], strict=True))

    def _new_means(self) -> Means:
        return Means(self.session.job.size, len(self.score_names))

    def _arrays(self) -> dict[str, AnyArray]:
        return {
            "episode": self.loop.episode,
            "step": self.loop.step,
            "return": self.loop.total_reward,
            "stopped": self.stopped,
            "phase_means": self.phase_means.totals,
            "block_means": self.block_means.totals,
        }
