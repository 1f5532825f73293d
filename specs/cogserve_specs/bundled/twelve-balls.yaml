# Networks that look ahead learn to find the odd ball of 12. The report draws one's strategy.
name: twelve-balls
participants: 20
epochs: 20
evaluate: {every: 1}
task: {kind: balls, distance_reward: 0.5}
agent: {kind: sarsa_cc}
