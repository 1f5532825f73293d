"""Editing a live IBL agent's memory, which may begin before its first choice."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from cogserve_api.errors import Unimplemented, require
from cogserve_api.live import (
    NO_VALUES,
    Advance,
    Forget,
    MemoryEdit,
    Occurrence,
    Offer,
    Remember,
    Values,
    later,
)
from cogserve_services.serving.live.agent import LiveAgent, Step
from cogserve_services.serving.live.vocabulary import Vocabulary, infer_task


def check_edit(agent: LiveAgent, edit: MemoryEdit) -> Step:
    if agent.spec.service != "ibl":
        raise Unimplemented(f"{agent.spec.kind} has no memory to edit")
    if not agent.started:
        return partial(_edit_first, agent, edit)
    if not isinstance(edit, Remember):
        return partial(agent.edit_memory, 0, edit)
    given = [values for each in edit.occurrences for values in (each.attributes, each.observation)]
    in_numbers = Remember(tuple(_in_numbers(each, agent.vocabulary) for each in edit.occurrences))
    return partial(_remember, agent, in_numbers, given)


def _edit_first(agent: LiveAgent, edit: MemoryEdit) -> None:
    match edit:
        case Advance(steps):
            agent.ledger.start_time = later(agent.ledger.start_time, steps)
        case Forget(keep_priors):
            has_priors = getattr(agent.spec, "instances", ())
            require(keep_priors or not has_priors, "keep_priors: nothing else is stored yet")
            agent.ledger.start_time = 0
        case Remember([first, *_]):
            if first.label:  # as at a first choice, an option with a label has no attributes of its own
                agent.begin(infer_task(Offer((first.label,)), {**first.observation, **first.attributes}))
            else:
                agent.begin(infer_task(Offer((), (first.attributes,)), first.observation))
            check_edit(agent, edit)()


def _in_numbers(occurrence: Occurrence, vocabulary: Vocabulary) -> Occurrence:
    """With a number for each of the task's features, all among its attributes."""
    observed = {**occurrence.observation, **occurrence.attributes}
    described = {each.name: observed.pop(each.name) for each in vocabulary.described if each.name in observed}
    numbers = np.append(vocabulary.observation(observed), vocabulary.attributes([described])).tolist()
    names = [feature.name for feature in (*vocabulary.observed, *vocabulary.described)]
    return occurrence._replace(attributes=dict(zip(names, numbers, strict=True)), observation=NO_VALUES)


def _remember(agent: LiveAgent, edit: Remember, given: Iterable[Values]) -> None:
    agent.edit_memory(0, edit)
    agent.note_words(given)
