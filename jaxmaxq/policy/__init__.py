"""A champion that acts, and its export."""
