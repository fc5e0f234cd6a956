"""The built-in tasks. They use only the public names of `jaxmaxq`."""
