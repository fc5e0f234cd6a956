"""A task as tables of indices. Subtasks are an array axis, so no program grows with their number.

Shapes use these letters: S slots, N nodes (a subtask with one of its arguments), E candidate edges,
D levels of the stack, K choices of one node (a composite's children, a leaf's actions), C choices
of all nodes, and W words in a set of nodes.
"""
