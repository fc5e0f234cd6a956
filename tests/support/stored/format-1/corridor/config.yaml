# The settings of a jaxmaxq run.
# To repeat it:  jaxmaxq train config.yaml
# To extend it:  raise evolution.generations, and then  jaxmaxq train --resume --out .
task:
  name: corridor:make_task
  length: 4
  network: false
  reward: -1.0
method: paper
seed: 0
runs: 1
hierarchy: null
sweep: {}
evolution:
  population: 6
  generations: 3
  max_env_steps: null
  stop_when_converged: false
  elites: null
  tournament: 2
  may_shrink: true
  always_reset: true
  trials: 16
  counted_trials: null
  initial:
    - root: [get_key, right]
      get_key: [left]
  density: [0.25, 0.8]
learning:
  algorithm: maxq-q
  alpha: 0.1
  leaf_alpha: 0.2
  gamma: 0.95
  beta_start: 1.0
  beta_growth: 1.03
  beta_max: 10000.0
  leaf_beta: 50.0
  epsilon: 0.02
  all_states: 0
reuse:
  skills: null
  weights: null
  frozen: []
evaluation:
  repeats: 4
  greedy: false
  polling: false
checkpoint:
  every_seconds: null
  keep: 3
compute:
  lanes: null
  threads: null
