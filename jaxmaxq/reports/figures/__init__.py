"""All that needs matplotlib, which the page itself does not."""
