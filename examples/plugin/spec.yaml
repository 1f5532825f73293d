name: reversal
participants: 200
task: {kind: reversal, trials: 80}
agents:
  - {kind: running_mean, exploration: 0.1}
  - {kind: ibl}
