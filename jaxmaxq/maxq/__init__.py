"""MAXQ-Q on the device, written for one individual and batched by `vmap`.

Subtasks are an array axis, so the program does not grow with their number. Shapes in this package
use these letters: S slots, N nodes (a subtask with one of its arguments), E candidate edges,
D levels of the stack, K choices of one node (a composite's children, a leaf's actions), C choices
of all nodes, and W words in a set of nodes.
"""
