# A foraging hierarchy: each composite, with its children.
root: [capture, deliver]
capture: [avoid, wander, battery]
deliver: [avoid, wander, nest]
