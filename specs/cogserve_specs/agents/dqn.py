from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from cogserve_specs.agents.priming import PrimedSpec
from cogserve_specs.base import Probability, TaskFacts

NO_CUDA = "device: cuda was asked for, but torch finds no CUDA device on the machine of the dqn service"


class DqnSpec(PrimedSpec):
    """A deep Q-network that learns from demonstrations, from its own play, or from both."""

    kind: Literal["dqn"] = "dqn"
    preset: Literal["paper"] | None = None
    """`paper` is the literal method of Gupta et al.: a 16-32-2 network trained offline for five epochs."""
    hidden: list[Annotated[int, Field(ge=1, le=1024)]] = Field(default=[64, 64], min_length=1, max_length=6)
    """The number of rectified linear units in each hidden layer."""
    dropout: float = Field(default=0, ge=0, le=0.9)
    """The share of hidden units silenced in each training pass."""
    learning_rate: float = Field(default=0.002, ge=0, le=1)
    """Adam's step size."""
    batch_size: int = Field(default=64, ge=1, le=4096)
    """Transitions in one update."""
    discount: Probability = 0.99
    """The worth of a reward one step later. Nothing is looked ahead to on a task of independent trials."""
    lookahead: int = Field(default=5, ge=1, le=100)
    """How many of its own rewards the agent adds up before it trusts its estimate (n-step returns)."""
    double: bool = True
    """Whether the learning network picks the next action that the target network values (double DQN)."""
    target_every: int = Field(default=100, ge=1, le=1_000_000)
    """Updates between copies to the target network. With 1 there is in effect no target network."""
    scaling: Literal["standardised", "range", "none"] = "standardised"
    """How inputs are scaled: by the demonstrations' mean and deviation (by the range, if there are none), by
    the range that the task declares, or not at all. Unless `none`, rewards are scaled to within 1 of 0."""
    loss: Literal["margin", "conservative", "cloning", "td"] = "margin"
    """What demonstrations teach: the Bellman error plus DQfD's margin loss or CQL's conservative loss, the
    recorded choices alone (behaviour cloning), or the Bellman error alone."""
    margin: float = Field(default=0.8, ge=0, le=1e6)
    """How far the margin loss wants a demonstrated action's value above every other's."""
    imitation_weight: float = Field(default=1, ge=0, le=1e6)
    """The weight of the margin or conservative loss."""
    priming_updates: int = Field(default=2000, ge=0, le=10_000_000)
    """Updates on the demonstrations before play."""
    priming_epochs: int | None = Field(default=None, ge=0, le=10_000)
    """If given, replaces `priming_updates` with enough updates to draw each step this often on average."""
    online: bool = True
    """Whether the agent explores and learns from its own play, with one update after every step."""
    replay: int = Field(default=50_000, ge=1, le=10_000_000)
    """How many of its own latest steps the agent keeps. Demonstrations are kept besides, for good."""
    epsilon: Probability = 0.05
    """The lasting chance of a random choice. A primed agent starts at it."""
    exploration_steps: int | None = Field(default=None, ge=0, le=1_000_000_000)
    """Steps in which that chance falls from 1 to `epsilon`: by default 5,000 on a sequential task, or 500 of
    its longest episodes if that is fewer, and ten for each action on any other."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks live."""

    service = "dqn"
    implementation = "cogserve_services.dqn.agent:Dqn"
    per_member = ("learning_rate", "discount", "epsilon")
    grid = {"replay": [5, 50_000], "learning_rate": [0.002, 0.02], "exploration_steps": [0]}
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "hidden": [16, 32],
            "dropout": 0.1,
            "learning_rate": 0.001,
            "batch_size": 32,
            "discount": 0.95,
            "lookahead": 1,
            "double": False,
            "target_every": 1,
            "scaling": "none",
            "loss": "td",
            "priming_epochs": 5,
            "online": False,
            "priming": {"combine": "share", "mirror": False},
        }
    }

    def extra_needed(self) -> tuple[str, str] | None:
        return ("dqn", "torch") if self.device == "cuda" else None

    def usual_on(self, task: TaskFacts) -> dict[str, Any]:
        if task.sequential:
            return {"exploration_steps": min(5000, 500 * task.max_steps or 5000)}
        return {"exploration_steps": 10 * (len(task.actions) or 4)}

    def member_bytes(self) -> int:
        weights = sum((inputs + 1) * units for inputs, units in pairwise([32, *self.hidden, 8]))
        return 4 * (8 * weights + 6 * self.batch_size * sum(self.hidden))

    def cohort_size(self) -> int:
        # A GPU takes about as long for a thousand small networks as for one.
        most, memory = (64, 256 << 20) if self.device == "cpu" else (1024, 2 << 30)
        return max(1, min(most, memory // self.member_bytes()))
