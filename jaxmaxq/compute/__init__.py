"""Speed techniques that know nothing of MAXQ. None of them changes what is computed."""
