"""What slicer-core lacks of the desktop application: PythonQt's `qt`, a few widgets, and `slicer.app`.

The scene, its nodes and the module logics are the real ones. Importing this package installs the rest.
"""

import os

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from .application import Application

app = Application()
