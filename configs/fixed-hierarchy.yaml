# No evolution: one hierarchy learns for 5 generations of 16 trials, from each of 8 seeds.
task:
  arena: e2
hierarchy: reference
runs: 8
evolution:
  generations: 5
