# A list in place of a value is a sweep: here 6 points with 4 seeds each, summed up in sweep.csv.
task:
  name: taxi
  rainy: true
hierarchy: dietterich
runs: 4
learning:
  alpha: [0.05, 0.2, 0.5]
  beta_growth: [1.01, 1.1]
