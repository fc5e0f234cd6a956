# The settings of a jaxmaxq run.
# To repeat it:  jaxmaxq train config.yaml
# To extend it:  raise evolution.generations, and then  jaxmaxq train --resume --out .
task:
  name: cyber_rodent
  arena:
    size: [3.0, 2.0]
    nest:
      center: [0.5, 1.0]
      radius: 0.25
    batteries:
      - [2.6, 0.4]
      - [2.6, 1.6]
    walls:
      - [1.5, 0.0, 1.5, 0.6]
      - [1.5, 1.4, 1.5, 2.0]
  skill_discount: 0.8
  pretrain: true
method: paper
seed: 0
runs: 1
hierarchy:
  root: [find_battery, capture_battery, find_nest, return_nest]
  find_battery: [wander]
  capture_battery: [battery]
  find_nest: [wander]
  return_nest: [nest]
sweep: {}
evolution:
  population: 1
  generations: 1
  max_env_steps: null
  stop_when_converged: false
  elites: 1
  tournament: 2
  may_shrink: true
  always_reset: true
  trials: 16
  counted_trials: null
  initial: []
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
