"""Dealing lifetimes to cores, devices and machines."""
