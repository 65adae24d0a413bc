"""File names and extensions."""

RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw")
PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".heic", ".heif", ".hif"),
    *(".avif", ".webp", ".bmp"),
    *RAW_SUFFIXES,
)
WORK_SUFFIX = ".depthdeblur"
SCRIBBLES_SUFFIXES = (".scribbles.png", ".scribbles.PNG", ".Scribbles.png", ".SCRIBBLES.PNG")

RESTORED, RESTORED_TIFF, RESTORED_JPEG = "restored.png", "restored.tif", "restored.jpg"
RESTORED_BY_FORMAT = {"png": RESTORED, "tif": RESTORED_TIFF, "jpg": RESTORED_JPEG}
DEPTH, LAYERS, LAYERS_TIFF = "depth.tif", "layers.png", "layers.tif"
MANIFEST, OVERVIEW, WORK = "result.json", "overview.png", f"work{WORK_SUFFIX}"
RESULT_NAMES = (*RESTORED_BY_FORMAT.values(), DEPTH, LAYERS, LAYERS_TIFF, OVERVIEW, MANIFEST)

CONTACT_SHEET = "contact-sheet.jpg"
# Holds the manifests of outputs that share a directory: flat results and the contact sheet.
MANIFEST_DIRECTORY = ".depthdeblur-results"
