"""What a user is told about the players whose recordings prime an agent."""

import pandas as pd

from cogserve.priming.selection import Selection
from cogserve.wording import some_of


def table_of_players(selection: Selection) -> pd.DataFrame:
    """A row for each player in use, with its `Reaction` where that is estimated."""
    recordings, informed, rows = selection.recordings, selection.informed, []
    for player in selection.players:
        own = recordings.of([player])
        size = {"episodes": len(own.episode_ends()), "steps": len(own)}
        reaction = informed.reaction(player)._asdict() if informed and informed.finds_lags else {}
        rows.append({"player": recordings.players[player]} | size | reaction)
    return pd.DataFrame(rows)


def notes_on_players(selection: Selection) -> list[str]:
    notes = list(selection.recordings.notes)
    if not (selection.informed and selection.informed.finds_lags):
        return notes
    players = table_of_players(selection)
    reacting, others = players[players["evidence"] > 0], players[players["evidence"] == 0]
    if lags := [f"{row.lag} for player {row.player}" for row in reacting.itertuples()]:
        notes.append(f"Response lags, in steps, which priming removes: {some_of(lags)}.")
    if who := some_of(others["player"].tolist()):
        notes.append(f"No lag could be found for {who}: their choices do not clearly follow the state.")
    return notes
