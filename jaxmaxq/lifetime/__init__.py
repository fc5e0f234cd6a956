"""An individual's trials, and a block of such lifetimes. Shapes are as in `model`."""
