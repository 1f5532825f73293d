"""IblService."""

from typing import Any

from cogserve_api.arrays import LARGEST_NUMBER
from cogserve_api.errors import FailedPrecondition, require
from cogserve_api.v1 import ibl_pb2 as pb
from cogserve_api.v1.ibl_pb2_grpc import add_IblServiceServicer_to_server
from cogserve_services.ibl.agent import IblAgent, later
from cogserve_services.ibl.matching_agent import MatchingIbl
from cogserve_services.serving.host import Host
from cogserve_services.serving.hosted_learner import HostedLearner
from cogserve_services.serving.live_agent import LiveAgent
from cogserve_services.serving.named_values import infer_task, named_values

_EITHER_FORM: Any = IblAgent | MatchingIbl


class IblService:
    def __init__(self, host: Host) -> None:
        self.cohorts = host.cohorts

    def Explain(self, request: pb.ExplainRequest, _: object) -> pb.ExplainResponse:
        with self.cohorts.reading(request.cohort, HostedLearner) as hosted:
            agent: IblAgent | MatchingIbl = hosted.learner_of(request.member, _EITHER_FORM)
            situation = hosted.latest(request.member)
            labels = agent.options.labels[agent.options.rows(situation.option_set[0])]
            known = hosted.ledger.words.items() if isinstance(hosted, LiveAgent) else ()
            words = {code: word for word, code in known}
            reply = pb.ExplainResponse(time=agent.clocks.now[request.member])
            for label, (value, *columns) in zip(
                labels, agent.explain(request.member, situation), strict=True
            ):
                blend = reply.options.add(label=label, value=value)
                for features, *numbers in zip(*columns, strict=True):
                    fields = ("outcome", "count", "base", "mismatch", "activation", "probability")
                    retrieval = blend.instances.add(**dict(zip(fields, numbers, strict=True)))
                    shown = [words.get(feature, feature) for feature in features.tolist()]
                    retrieval.attributes.update(dict(zip(agent.encoding.partial_names, shown, strict=True)))
            return reply

    def Remember(self, request: pb.RememberRequest, _: object) -> pb.RememberResponse:
        return self.cohorts.change(request.cohort, request, HostedLearner, _remember)

    def Advance(self, request: pb.AdvanceRequest, _: object) -> pb.AdvanceResponse:
        return self.cohorts.change(request.cohort, request, HostedLearner, _advance)

    def Forget(self, request: pb.ForgetRequest, _: object) -> pb.ForgetResponse:
        return self.cohorts.change(request.cohort, request, HostedLearner, _forget)


def _advance(hosted: HostedLearner, request: pb.AdvanceRequest) -> pb.AdvanceResponse:
    if isinstance(hosted, LiveAgent) and not hosted.started:
        hosted.ledger.start_time = later(hosted.ledger.start_time, request.steps)
    else:
        _agent(hosted, request.member).advance(request.member, request.steps)
    return pb.AdvanceResponse()


def _forget(hosted: HostedLearner, request: pb.ForgetRequest) -> pb.ForgetResponse:
    if isinstance(hosted, LiveAgent) and not hosted.started:
        require(
            request.keep_priors or not getattr(hosted.spec, "instances", ()),
            "keep_priors: nothing else is stored yet",
        )
        hosted.ledger.start_time = 0
    else:
        _agent(hosted, request.member).forget(request.member, request.keep_priors)
    return pb.ForgetResponse()


def _agent(hosted: HostedLearner, member: int) -> IblAgent:
    if hosted.started and isinstance(hosted.learner, MatchingIbl):
        raise FailedPrecondition("cohort: the memory of an agent that uses 'matching' cannot be edited")
    return hosted.learner_of(member, IblAgent)


def _remember(hosted: HostedLearner, request: pb.RememberRequest) -> pb.RememberResponse:
    occurrences = request.occurrences
    require(occurrences, "occurrences: give one or more")
    require(
        all(abs(each.outcome) <= LARGEST_NUMBER for each in occurrences),
        "occurrences.outcome: must be finite",
    )
    described: Any = [(each.option, named_values(each.attributes)) for each in occurrences]
    times = [each.time if each.HasField("time") else None for each in occurrences]

    def store(into: HostedLearner) -> None:
        _agent(into, request.member).remember(
            request.member, described, [each.outcome for each in occurrences], times
        )

    if isinstance(hosted, LiveAgent) and not hosted.started:
        # As at a first choice: labelled options are described by the situation, and others by themselves.
        label, values = described[0]
        task = infer_task([label], values, []) if label else infer_task([], {}, [values])
        trial = LiveAgent.copy_of(hosted)
        trial.begin(task)
        store(trial)
        hosted.adopt(trial.arrays())
    else:
        store(hosted)
    if isinstance(hosted, LiveAgent):
        hosted.note_words(values for _, values in described)
    return pb.RememberResponse()


def register(host: Host) -> None:
    host.add(add_IblServiceServicer_to_server, IblService(host))
