"""What the paper reports, and the range in which each figure counts as reproduced."""

import math
from functools import partial

from cogserve.replications.verdicts import Claim

PEOPLE = {"accuracy": 0.59, "complexity": 2.24, "asymmetry": 0.69}
PEOPLE_SHOWN = 0.75
"""People's accuracy with demonstrations or instructions."""

TABLE_I = (
    ("complexity", "2HN v 2N", 2),
    ("complexity", "1HN+2LN v 1HN+1LN+1N", 5),
    ("asymmetry", "2HN v 2N", 2),
    ("asymmetry", "3LN v 3LN", 0),
    ("asymmetry", "1HN+2LN v 1HN+1LN+1N", 1),
)
INDICES = Claim("Table I: examples whose complexity or asymmetry agrees", 5, (5, 5))

# By working memory: successes, their epochs and recruits; then the failures' recruits, reward and accuracy.
TABLE_II = {
    1: (0, math.nan, math.nan, 12.5, -2.9, 0.44),
    3: (14, 1473, 16.4, 18.5, 3.0, 0.56),
    5: (19, 1537, 19.2, 31.0, -2.0, 0.46),
    10: (7, 4350, 25.6, 71.4, -5.8, 0.38),
}
_table_ii = partial(Claim, fitted="what the paper leaves open was tuned for success at working memory 5")
# Two binomial standard deviations either side, and at least two networks.
SUCCESSES = {
    size: _table_ii(f"Table II: successes of 20 at working memory {size}", TABLE_II[size][0], accepts)
    for size, accepts in {1: (0, 2), 3: (10, 18), 5: (17, 20), 10: (3, 11)}.items()
}
# Two binomial standard deviations of the difference either side, and at least half of the paper's lead.
FIVE_IS_BEST = {
    size: _table_ii(
        f"Table II: lead in successes of working memory 5 over {size}",
        TABLE_II[5][0] - TABLE_II[size][0],
        accepts,
        hindsight=True,
    )
    for size, accepts in {1: (17, 20), 3: (3, 9), 10: (8, 16)}.items()
}
# Within a factor of two, since the paper gives no spread.
EPOCHS = _table_ii("Table II: epochs to success at working memory 5", 1537, (768, 3074))
RECRUITS = _table_ii("Table II: recruits at success at working memory 5", 19.2, (9.6, 38.4))
# Give or take the standard deviation of Table III.
REACHES_PEOPLE = _table_ii(
    "Figure 3: accuracy around epoch 500, of the networks still training", 0.59, (0.52, 0.66), hindsight=True
)

# The paper's mean, give or take its standard deviation.
TABLE_III = {
    "accuracy": Claim("Table III: accuracy in the first epoch", 0.21, (0.14, 0.28)),
    "complexity": Claim("Table III: complexity in the first epoch", 2.63, (2.26, 3.0)),
    "asymmetry": Claim("Table III: asymmetry in the first epoch", 0.9, (0.53, 1.27)),
}
PRETRAINED = {
    "pretraining_recruits": Claim("Pre-training: recruits", 40.6, (28.3, 52.9)),
    "complexity": Claim("Pre-training: complexity is like people's", 2.24, (1.93, 2.55)),
    "accuracy": Claim("Pre-training: accuracy is unchanged", 0.21, (0.14, 0.28)),
}

# The paper proposes these, or reports them of people alone. It has no figures for networks.
_proposal = partial(Claim, proposal=True, hindsight=True)
_both = partial(_proposal, fitted="the size of the distance reward")
LOOK_AHEAD_SUCCEEDS = _both("Look-ahead and distance rewards: successes of 20", "", (20, 20))
LOOK_AHEAD_IS_QUICK = _both("Look-ahead and distance rewards: epochs to success", "", (-math.inf, 20))
LOOK_AHEAD_LASTS = _both("Look-ahead and distance rewards: accuracy afterwards", "", (0.95, math.inf))
NEARER_PEOPLE = _both(
    "Look-ahead and distance rewards: accuracy in 17 episodes is nearer people's than the paper's 0.21",
    0.59,
    (0.4, 0.78),
)
FIVE_CASES_HELP = _proposal(
    "Five demonstrated cases: gain in accuracy over 17 episodes, beside people's", 0.16, (0.08, math.inf)
)
FIVE_CASES_MATCH_PEOPLE = _proposal(
    "Five demonstrated cases: accuracy in 17 episodes, beside people's", PEOPLE_SHOWN, (0.65, 0.85)
)
ALL_CASES_TEACH = _proposal(
    "All 24 cases demonstrated: accuracy in 17 episodes",
    "",
    (0.55, math.inf),
    fitted="how the network trains on demonstrations",
)
