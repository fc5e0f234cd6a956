"""The paper's experiments, for any task and its runs, and statistics to judge them by.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that a run's
report, which needs one of them, does not wait for the rest.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
