# DQN learns the standard cart-pole benchmark from nothing. Each participant stops once it has solved it.
name: cartpole-dqn
seed: 1
participants: 10
task: {kind: cartpole, angle_limit: 12, max_steps: 500}
agent: {kind: dqn}
phases:
  - name: training
    episodes: 400
    evaluate: {every: 20, episodes: 20}
    stop: {measure: steps, at_least: 495}
  - {name: test, episodes: 100, learn: false}
