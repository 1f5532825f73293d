"""A bandit whose stimuli, offers or payoffs vary. Each member draws its own design at every episode."""

from itertools import compress

import numpy as np

from cogserve_api.arrays import TERMINATED, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_api.features import SET_SIZE, STIMULUS, Words, worded
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.environment.bandit.arms import Arms
from cogserve_services.environment.bandit.displays import Displays
from cogserve_services.environment.changes import bounds, drifted, normals, reflected
from cogserve_services.interfaces import Outcome, Situation, State, Task
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.tasks.bandit import BanditSpec


class VaryingBandit(Task[BanditSpec]):
    """A slot is one of the stimuli of the current block. `arm` and `mean` are by member, slot and action."""

    def __init__(self, spec: BanditSpec, keys: Keys) -> None:
        self.spec, self.sizes, labels = spec, np.array(spec.block_sizes()), spec.labels()
        self.arms = arms = Arms([arm for options in spec.slots() for arm in options.values()])
        # With two outcomes, a change of the mean is a change of their chances.
        self.is_gamble = (arms.outcomes == 2) & (arms.lowest < arms.highest)
        low, high = bounds(spec.drift)
        self.low = np.maximum(low, np.where(self.is_gamble, arms.lowest, -np.inf))
        self.high = np.minimum(high, np.where(self.is_gamble, arms.highest, np.inf))
        self.reversals = np.array(spec.reversal_trials(), np.int64)
        stimuli = spec.stimulus_labels()
        self.codes, self.first_code = Words.of(stimuli).codes, self.sizes.cumsum() - self.sizes
        self.shows_set_size = len(self.sizes) > 1 and self.sizes.max() > 1
        self.extras = list(compress(("block", "forced"), (len(self.sizes) > 1, spec.forced > 0)))
        features = [worded(STIMULUS, stimuli)] if stimuli else []
        if self.shows_set_size:
            features.append(Feature(name=SET_SIZE, low=1, high=self.sizes.max()))
        lowest, highest = self._reach()
        self.info = TaskInfo(
            observation=features,
            attributes=[
                Feature(name=name, low=min(values), high=max(values))
                for name, values in spec.attribute_values().items()
            ],
            actions=labels,
            outcomes=[*self.extras, *(f"mean_{label}" for label in labels)],
            measures=["best", *(f"share_{label}" for label in labels)],
            max_steps=spec.trials * len(self.sizes),
            reward_low=lowest,
            reward_high=highest,
            forgone=spec.forgone,
            withheld=spec.feedback < 1,
        )
        self.options = OptionTable(self.info)
        self.displays = Displays(spec, self.options)
        self.design, self.luck = open_streams(keys, "design"), open_streams(keys, "payoffs")
        self.trial, self.display, self.forced, self.best_picks = np.zeros((4, len(keys)), np.int64)
        self.picks = np.zeros((len(keys), len(labels)), np.int64)
        self.order = np.zeros((len(keys), len(self.displays.slot)), np.int32)
        self.arm = np.tile(self.displays.arm, (len(keys), 1, 1))
        self.mean = np.zeros(self.arm.shape)

    def reset(self, members: Ints, cases: Ints | None) -> None:
        self.trial[members] = self.picks[members] = self.best_picks[members] = 0
        self._deal(members)

    def observe(self, members: Ints) -> Situation:
        block, within = self._place(members)
        display = self.display[members]
        slot, columns = self.displays.slot[display], []
        if len(self.codes):
            columns.append(self.codes[self.first_code[block] + slot])
        if self.shows_set_size:
            columns.append(self.sizes[block])
        option_set = self.displays.option_set[display]
        if self.spec.forced:
            alone = self.displays.set_of_one[slot, self.forced[members]]
            option_set = np.where(within < self.spec.forced, alone, option_set)
        observation = np.array(columns, np.float64).reshape(len(columns), len(members)).T
        return Situation(observation, option_set)

    def step(self, members: Ints, option: Ints) -> Outcome:
        (block, within), display = self._place(members), self.display[members]
        slot, offered = self.displays.slot[display], self.displays.offered[display]
        chosen, is_forced = (np.arange(len(members)), self.options.action[option]), within < self.spec.forced
        mean = np.where(offered, self.mean[members, slot], np.nan)
        paid = self._pay(members, self.arm[members, slot], mean)
        withheld = uniforms(self.design, members, 1)[:, 0] >= self.spec.feedback
        extras = {"block": block + 1, "forced": is_forced}
        self.picks[members, chosen[1]] += 1
        self.best_picks[members] += ~is_forced & (mean[chosen] >= np.nanmax(mean, axis=1))
        self.trial[members] += 1
        over = self.trial[members] >= self.info.max_steps
        self._deal(members[~over])
        return Outcome(
            paid[chosen],
            over * np.uint8(TERMINATED),
            outcomes=np.column_stack([*(extras[name] for name in self.extras), mean]),
            forgone=np.where(withheld[:, None], np.nan, paid) if self.info.forgone else None,
            withheld=withheld if self.info.withheld else None,
        )

    def measure(self, members: Ints) -> Floats:
        free = (self.spec.trials - self.spec.forced) * len(self.sizes)
        return np.column_stack([self.best_picks[members] / free, self.picks[members] / self.info.max_steps])

    def state(self) -> State:
        names = (
            "design",
            "luck",
            "trial",
            "display",
            "forced",
            "best_picks",
            "picks",
            "order",
            "arm",
            "mean",
        )
        return {name: getattr(self, name) for name in names}

    def restore(self, saved: State) -> None:
        super().restore(saved)
        limits = dict.fromkeys(("order", "display"), len(self.displays.slot))
        limits |= {
            "arm": len(self.arms.sd),
            "forced": len(self.info.actions),
            "trial": self.info.max_steps + 1,
        }
        for name, limit in limits.items():
            require(0 <= saved[name].min() <= saved[name].max() < limit, f"snapshot: its {name} is damaged")

    def _place(self, members: Ints) -> tuple[Ints, Ints]:
        """The block, and the trial within it, both from 0. Once an episode has ended, those of its last."""
        return np.divmod(np.minimum(self.trial[members], self.info.max_steps - 1), self.spec.trials)

    def _deal(self, members: Ints) -> None:
        """Make ready each member's next trial."""
        block, within = self._place(members)
        if len(starting := members[within == 0]):
            self._begin_block(starting)
        if len(self.reversals) and len(turning := members[np.isin(within, self.reversals)]):
            self._move(turning, np.broadcast_to(self.displays.following, self.arm[turning].shape))
        if self.spec.drift and len(going := members[within > 0]):
            arm, steps = self.arm[going], normals(self.design, going, *self.arm.shape[1:])
            home, low, high = self.arms.mean[arm], self.low[arm], self.high[arm]
            self.mean[going] = drifted(self.spec.drift, self.mean[going], home, steps, low, high)
        count = self.displays.count[self.sizes[block]]
        place = within % count
        if self.order.shape[1] > 1 and len(new_round := members[place == 0]):
            in_play = np.arange(self.order.shape[1]) < count[place == 0, None]
            draws = uniforms(self.design, new_round, self.order.shape[1])
            self.order[new_round] = np.argsort(draws - in_play, axis=1)
        self.display[members] = self.order[members, place]
        if len(forcing := members[within < self.spec.forced]):
            offered = self.displays.offered[self.display[forcing]]
            self.forced[forcing] = (uniforms(self.design, forcing, offered.shape[1]) * offered).argmax(axis=1)

    def _begin_block(self, members: Ints) -> None:
        arm = self.arm[members] = self.displays.arm
        mean = self.arms.mean[arm] + self.arms.spread[arm] * normals(self.design, members, *arm.shape)
        self.mean[members] = reflected(mean, self.low[arm], self.high[arm])
        if self.spec.blocks > 1 or self.spec.set_sizes:
            draws = uniforms(self.design, members, arm.size).reshape(len(members), *arm.shape)
            self._move(members, self.displays.shuffled(draws))

    def _move(self, members: Ints, source: Ints) -> None:
        """Each action takes over the payoffs of its `source`."""
        for values in (self.arm, self.mean):
            values[members] = np.take_along_axis(values[members], source, axis=2)

    def _pay(self, members: Ints, arm: Ints, mean: Floats) -> Floats:
        """Every action is drawn, whichever is chosen, so that compared agents meet the same luck."""
        arms, draw = self.arms, uniforms(self.luck, members, arm.shape[1])
        passed = (arms.cumulative[arm] < draw[..., None]).sum(axis=2)
        shifted = arms.payoffs[arm, passed] + (mean - arms.mean[arm])
        lowest, highest = arms.lowest[arm], arms.highest[arm]
        gambled = np.where(lowest + draw * (highest - lowest) < mean, highest, lowest)
        paid = np.where(self.is_gamble[arm] & ~np.isnan(mean), gambled, shifted)
        return paid + arms.sd[arm] * normals(self.luck, members, arm.shape[1]) if arms.sd.any() else paid

    def _reach(self) -> tuple[float, float]:
        """The range of payoffs, to three standard deviations."""
        arms, drift = self.arms, self.spec.drift
        steps = min(self.spec.trials, 1 / (2 * drift.pull)) if drift and drift.pull else self.spec.trials
        wander = 3 * np.sqrt(arms.spread**2 + (drift.sd**2 * steps if drift else 0)) * ~self.is_gamble
        down, up = np.minimum(wander, arms.mean - self.low), np.minimum(wander, self.high - arms.mean)
        return (arms.lowest - down - 3 * arms.sd).min(), (arms.highest + up + 3 * arms.sd).max()
