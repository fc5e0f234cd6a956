# A corridor around a closed block, with the nest and the battery in opposite corners.
size: [2.6, 2.6]
nest: {center: [0.4, 0.4], radius: 0.25}
batteries: [[2.25, 2.25]]
walls:
  - [0.9, 0.9, 1.7, 0.9]
  - [1.7, 0.9, 1.7, 1.7]
  - [1.7, 1.7, 0.9, 1.7]
  - [0.9, 1.7, 0.9, 0.9]
