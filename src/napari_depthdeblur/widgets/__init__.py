"""The napari plugin: gather input, show progress and present results."""
