from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator

from cogserve_specs.agents.dqn import DqnSpec
from cogserve_specs.agents.ibl import IblSpec
from cogserve_specs.agents.priming import PrimedSpec
from cogserve_specs.base import TaskFacts


def _kind(voter: Any) -> Any:
    return voter.get("kind") if isinstance(voter, dict) else getattr(voter, "kind", None)


Voter = Annotated[
    Annotated[IblSpec, Tag("ibl")] | Annotated[DqnSpec, Tag("dqn")],
    Discriminator(_kind, custom_error_type="voter", custom_error_message="needs the kind 'ibl' or 'dqn'"),
]


class VoteSpec(PrimedSpec):
    """IBL and DQN agents that are shown the same demonstrations, and choose by vote."""

    kind: Literal["vote"] = "vote"
    voters: list[Voter] = Field(default=[IblSpec(), DqnSpec()], min_length=2, max_length=15)
    """Specs of the kinds `ibl` and `dqn`. Ties are settled at random."""

    service = "dqn"
    implementation = "cogserve_services.vote:Vote"

    @field_validator("voters")
    @classmethod
    def _are_primed_together(cls, voters: list[Voter]) -> list[Voter]:
        for voter in voters:
            if voter.demonstrations or voter.priming != type(voter)(preset=voter.preset).priming:
                raise ValueError("give 'demonstrations' and 'priming' to the vote, and not to a voter")
        return voters

    def extra_needed(self) -> tuple[str, str] | None:
        return next(filter(None, (voter.extra_needed() for voter in self.voters)), None)

    def on_task(self, task: TaskFacts) -> Self:
        return self.model_copy(update={"voters": [voter.on_task(task) for voter in self.voters]})

    def credit_discount(self, sequential: bool) -> float:
        """IBL needs returns, and a DQN can learn from them as well as from rewards."""
        return max(voter.credit_discount(sequential) for voter in self.voters)

    def member_bytes(self) -> int:
        return sum(voter.member_bytes() for voter in self.voters)

    def cohort_size(self) -> int:
        return max(1, min(64, *(voter.cohort_size() for voter in self.voters)) // len(self.voters))
