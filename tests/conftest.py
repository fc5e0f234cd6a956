"""All tests, and the commands that they start, share one cache folder apart from the user's."""

import os
from pathlib import Path

import hypothesis

import jaxmaxq

CACHE = Path(__file__).parents[1] / ".pytest_cache" / "user-cache"
os.environ["XDG_CACHE_HOME"] = str(CACHE)
jaxmaxq.cache_compilations()

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
