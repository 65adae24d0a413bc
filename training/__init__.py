"""Training of the weight files in `napari_depthdeblur.networks`. `docs/models.md` has the commands."""
