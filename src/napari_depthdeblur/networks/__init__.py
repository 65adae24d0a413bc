"""The trained networks and their inference. `training/` makes the weights."""
