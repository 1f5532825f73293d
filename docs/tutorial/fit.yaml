name: Does ORL need perseveration?
data: simulated_iowa.csv
task: iowa
models:
  - kind: orl
    bounds: {frequency_weight: [-10, 10]}
  - kind: orl
    name: orl_no_perseveration
    fixed: {perseveration_weight: 0, perseveration_decay: 0}
