"""MAXQ-Q on the device, written for one individual and batched by `vmap`.

Shapes in this package use these letters: S slots, N nodes (a subtask with one of its arguments),
E candidate edges, D levels of the stack, and K choices (a composite's children, a leaf's actions).
"""
