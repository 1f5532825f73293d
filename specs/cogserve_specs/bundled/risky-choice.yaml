# How does the rate of forgetting change an agent's taste for a gamble that usually pays more?
name: risky-choice
seed: 1
participants: 1000
task:
  kind: bandit
  trials: 100
  options:
    safe: {outcomes: [3]}
    risky: {outcomes: [4, 0], probabilities: [0.8, 0.2]}
agent:
  kind: ibl
  decay: 0.5
  noise: 0.25
  default_utility: 5
sweep:
  agent.decay: [0.1, 0.5, 1.0]
