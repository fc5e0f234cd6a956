"""The HTML report, figures and animations.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that a run's
report does not wait for matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
