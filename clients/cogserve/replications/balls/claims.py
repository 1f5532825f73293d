"""What the paper reports, and the range in which each figure counts as reproduced."""

import math

from cogserve.replications.study import Claim

PEOPLE = {"accuracy": 0.59, "complexity": 2.24, "asymmetry": 0.69}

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
# Two binomial standard deviations either side, and at least two networks.
SUCCESSES = {
    size: Claim(f"Table II: successes of 20 at working memory {size}", TABLE_II[size][0], accepts)
    for size, accepts in {1: (0, 2), 3: (10, 18), 5: (17, 20), 10: (3, 11)}.items()
}
FIVE_IS_BEST = Claim("Table II: lead in successes of working memory 5 over both 1 and 10", 12, (1, 20))
# Within a factor of two, since the paper gives no spread.
EPOCHS = Claim("Table II: epochs to success at working memory 5", 1537, (768, 3074))
RECRUITS = Claim("Table II: recruits at success at working memory 5", 19.2, (9.6, 38.4))
REACHES_PEOPLE = Claim("Figure 3: epochs until mean accuracy reaches people's 0.59", 500, (250, 1000))

# The paper's mean, give or take its standard deviation.
TABLE_III = {
    "accuracy": Claim("Table III: accuracy in the first epoch", 0.21, (0.14, 0.28)),
    "complexity": Claim("Table III: complexity in the first epoch", 2.63, (2.26, 3.0)),
    "asymmetry": Claim("Table III: asymmetry in the first epoch", 0.9, (0.53, 1.27)),
}
PRETRAINED = {
    "recruits": Claim("Pre-training: recruits", 40.6, (28.3, 52.9)),
    "complexity": Claim("Pre-training: complexity is like people's", 2.24, (1.93, 2.55)),
    "accuracy": Claim("Pre-training: accuracy is unchanged", 0.21, (0.14, 0.28)),
}

# The paper proposes these and gives no figures.
LOOK_AHEAD_SUCCEEDS = Claim("Look-ahead and distance rewards: successes of 20", "proposed", (20, 20))
LOOK_AHEAD_IS_QUICK = Claim("Look-ahead and distance rewards: epochs to success", "proposed", (-math.inf, 20))
LOOK_AHEAD_LASTS = Claim("Look-ahead and distance rewards: accuracy afterwards", "proposed", (0.95, math.inf))
NEARER_PEOPLE = Claim(
    "Look-ahead and distance rewards: accuracy in 17 episodes is nearer people's than the paper's 0.21",
    0.59,
    (0.4, 0.78),
)
