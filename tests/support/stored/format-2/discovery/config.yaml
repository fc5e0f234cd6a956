# The settings of a jaxmaxq run.
# To repeat it:  jaxmaxq train config.yaml
# To extend it:  raise max_env_steps or generations, and then  jaxmaxq train --resume --out .
task:
  name: taxi
  discover: true
  rainy: false
  fickle: false
  abstraction: true
  initial: 0.0
method: adaptive
seed: 1
runs: 1
hierarchy: null
sweep: {}
evolution:
  population: 4
  generations: 10000
  max_env_steps: 400000
  stop_when_converged: false
  elites: null
  tournament: 2
  may_shrink: true
  always_reset: true
  inheritance: lamarckian
  trials: 400
  counted_trials: all
  initial: []
  density: [0.25, 0.8]
search:
  steps: 1000
  without: []
learning:
  algorithm: maxq-q
  alpha: 1.0
  leaf_alpha: 1.0
  gamma: 1.0
  beta_start: 100.0
  beta_growth: 1.03
  beta_max: 10000.0
  leaf_beta: 50.0
  epsilon: 0.1
  all_states: 0
reuse:
  skills: null
  weights: null
  frozen: []
evaluation:
  repeats: 16
  greedy: true
  polling: false
checkpoint:
  every_seconds: null
  keep: 3
compute:
  lanes: null
  threads: null
