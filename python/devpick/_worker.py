"""Makes the package's own `devpick` command the worker process, in which drivers are tried and C kernels run.

The worker is this same interpreter, so it finds the same libraries as this process would. It imports the extension
module alone, without `site` or NumPy, and so starts in a few milliseconds.
"""

import os
import sys

from . import _native

_COMMAND = "import sys; sys.path.insert(0, sys.argv[1]); import _native; sys.exit(_native.main(['devpick']))"


def register() -> None:
    # The executable of a frozen application would start that application again.
    if sys.executable and not getattr(sys, "frozen", False):
        _native.set_helper(sys.executable, ["-P", "-S", "-c", _COMMAND, os.path.dirname(_native.__file__)])
