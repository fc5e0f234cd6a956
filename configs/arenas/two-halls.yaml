# Two halls, joined by a door. Lengths are in metres, from the lower left corner.
size: [3.0, 2.0]
nest:
  center: [0.5, 1.0]
  radius: 0.25
batteries:
  - [2.6, 0.4]
  - [2.6, 1.6]
walls:  # [x0, y0, x1, y1]
  - [1.5, 0.0, 1.5, 0.6]
  - [1.5, 1.4, 1.5, 2.0]
