# The settings of a jaxmaxq run.
# To repeat it:  jaxmaxq train config.yaml
# To extend it:  raise max_env_steps or generations, and then  jaxmaxq train --resume --out .
task:
  name: corridor:make_task
  length: 4
  network: false
  reward: -1.0
method: adaptive
seed: 0
runs: 1
hierarchy: null
sweep: {}
evolution:
  population: 6
  generations: 3
  max_env_steps: 4000000
  stop_when_converged: false
  elites: null
  tournament: 2
  may_shrink: true
  always_reset: true
  inheritance: lamarckian
  trials: 16
  counted_trials: null
  initial:
    - root: [get_key, right]
      get_key: [left]
  density: [0.25, 0.8]
search:
  steps: 1000
  without: []
learning:
  algorithm: maxq-q
  rule: robust
  alpha: null
  leaf_alpha: null
  gamma: null
  beta_start: 1e+30
  beta_growth: 1.03
  beta_max: 1e+30
  leaf_beta: 1e+30
  epsilon: 0.1
  epsilon_max: 1.0
  all_states: 0
reuse:
  skills: null
  weights: null
  frozen: []
evaluation:
  repeats: 4
  greedy: null
  polling: false
checkpoint:
  every_seconds: null
  keep: 3
compute:
  lanes: null
  threads: null
