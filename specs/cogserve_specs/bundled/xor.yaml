# Does annealing find a network for XOR sooner than haphazard trials do?
name: xor
participants: 30
task: {kind: boolean, function: xor}
agent: {kind: boolean_net, perturbations: 20000}
sweep:
  agent.search: [haphazard, reheating]
