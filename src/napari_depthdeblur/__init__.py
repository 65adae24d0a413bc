"""Remove camera shake from a photo of a scene with depth, and recover that depth."""

import lazy_loader

# Names load on first use, so that the command's help and the widgets open at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
