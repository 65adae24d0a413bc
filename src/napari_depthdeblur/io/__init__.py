"""Images, stacks, scribbles, results and saved work: the only code that reads or writes files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
