"""An individual's trials, and a block of such lifetimes, on the device. Shapes are as in `maxq`."""
