"""MAXQ-Q on the device, written for one individual. Shapes are as in `model`."""
