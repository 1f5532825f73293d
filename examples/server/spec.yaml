name: an agent on its own server
participants: 50
task: {kind: bandit}
agent:
  kind: external
  settings: {aspiration: 3.5}
