# Four bays off a gangway, with batteries in the two far ones.
size: [3.2, 1.8]
nest: {center: [0.4, 0.4], radius: 0.25}
batteries: [[2.0, 1.5], [2.8, 1.5]]
walls:
  - [0.8, 1.0, 0.8, 1.8]
  - [1.6, 1.0, 1.6, 1.8]
  - [2.4, 1.0, 2.4, 1.8]
