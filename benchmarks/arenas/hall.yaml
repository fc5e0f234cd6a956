# A wide hall with a row of pillars and five batteries.
size: [4.0, 2.0]
nest: {center: [2.0, 0.4], radius: 0.25}
batteries: [[0.3, 0.3], [0.3, 1.7], [2.0, 1.7], [3.7, 1.7], [3.7, 0.3]]
walls:
  - [0.9, 0.85, 1.1, 1.15]
  - [1.85, 1.0, 2.15, 1.0]
  - [2.9, 1.15, 3.1, 0.85]
