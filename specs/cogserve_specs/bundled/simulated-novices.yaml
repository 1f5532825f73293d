# Two simulated cart-pole novices, one much worse than the other. Their results folder can prime an agent.
name: simulated-novices
seed: 1
participants: 2
episodes: 15
task: {kind: cartpole, angle_limit: 12, coast: true}
agent: {kind: simulated_player}
per_participant:
  agent.skill: [0.15, 0.6]
