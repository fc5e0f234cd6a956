# The nest in the middle, and a slanted screen before each of three batteries.
size: [3.0, 3.0]
nest: {center: [1.5, 1.5], radius: 0.25}
batteries: [[0.35, 0.35], [2.65, 0.35], [1.5, 2.7]]
walls:
  - [0.55, 1.05, 1.05, 0.55]
  - [1.95, 0.55, 2.45, 1.05]
  - [1.1, 2.15, 1.9, 2.3]
