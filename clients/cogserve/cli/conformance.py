"""The command that checks a server against the contracts."""

from cogserve.cli.experiments import Spec
from cogserve.cli.options import Connect, Plugin, addresses


def conform(spec: Spec, connect: Connect = None, plugin: Plugin = None) -> None:
    """Check a spec's servers against the protocol's promises."""
    from cogserve.conformance import promises
    from cogserve.conformance.subjects import AgentSubject, Subject
    from cogserve.playing.plan import whole_jobs
    from cogserve.transport.connections import Services
    from cogserve_specs.experiment import Experiment
    from cogserve_specs.files import load

    job, services = whole_jobs(load(spec, Experiment))[0], Services(addresses(connect))
    tasks, learners = services[job.task.service], services[job.agent.service]
    broken = 0
    for subject in (Subject(tasks, job.task), AgentSubject(learners, job.task, job.agent, tasks)):
        is_agent = isinstance(subject, AgentSubject)
        print(f"The agent, {job.agent.kind}:" if is_agent else f"The task, {job.task.kind}:")
        for name, promise in promises(type(subject)).items():
            words = name.removeprefix("test_").replace("_", " ")
            try:
                with subject:
                    promise(subject)
            except Exception as error:  # a server that breaks the contract can trip the client anywhere
                broken += 1
                print(f"  BROKEN  {words}: {error}")
            else:
                print(f"  kept    {words}")
    if broken:
        raise SystemExit(f"cogserve: {broken} promises are broken")
