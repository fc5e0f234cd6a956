# The paper's method in its hardest arena, twelve times over.
#   jaxmaxq train configs/paper.yaml
task:
  name: cyber_rodent
  arena: e3
method: paper
runs: 12
evolution:
  population: 16
  generations: 40
