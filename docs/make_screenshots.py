"""Make the tutorial's screenshots from the sample, in a real 1366 x 768 window.

    python docs/make_screenshots.py

Without a screen, prefix the command with `xvfb-run -a -s '-screen 0 1400x900x24'`.
"""

import os
import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from qtpy.QtTest import QTest

IMAGE_DIRECTORY = Path(__file__).parent / "images"
DEPTHS_TAB, GUIDES_TAB, PLOTS_TAB = range(3)


def main():
    import napari

    from napari_depthdeblur.widgets.deblur_widget import open_docks
    from napari_depthdeblur.widgets.plots import PLOTS

    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    deblur = open_docks(viewer)
    partition, inspector = deblur.partition, deblur.inspector

    def click(button):
        button.native.click()
        QTest.qWait(100)
        while deblur.session.runner.is_busy or deblur.updater.is_busy or partition.updater.is_busy:
            QTest.qWait(100)

    def grab_window():
        QTest.qWait(300)
        return ImageQt.fromqpixmap(deblur.session.window.grab()).convert("RGB")

    def save_image(image, name):
        image.save(IMAGE_DIRECTORY / f"tutorial-{name}.jpg", quality=80, optimize=True)

    click(partition.sample_button)
    click(partition.brushes.color_buttons[2])
    save_image(grab_window(), "scribbles")
    click(deblur.deblur_button)
    click(deblur.views.buttons["split"])
    save_image(grab_window(), "result")

    grid = Image.new("RGB", (1400, 1000))
    for index, view in enumerate(["depth", "blur", "confidence", "residual"]):
        click(deblur.views.buttons[view])
        inspector.setCurrentIndex(PLOTS_TAB if index else DEPTHS_TAB)
        inspector.plots.plot_box.value = list(PLOTS)[index - 1]
        canvas_and_docks = (
            grab_window().crop((328, 24, 1366, 744)).resize((700, 500), Image.Resampling.LANCZOS)
        )
        grid.paste(canvas_and_docks, (index % 2 * 700, index // 2 * 500))
    save_image(grid, "inspect")

    viewer.theme = "light"
    inspector.setCurrentIndex(GUIDES_TAB)
    click(inspector.guides.draw_buttons["rectangle"])
    viewer.layers.selection.active.add_rectangles([[20, 280], [260, 620]])
    click(inspector.guides.draw_buttons["mask"])
    for column in range(290, 410, 10):
        for row in (270, 310, 340):
            viewer.layers.selection.active.paint((row, column), 1)
    save_image(grab_window(), "guides")
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["NAPARI_CONFIG"] = f"{directory}/settings.yaml"  # napari's defaults, not this user's.
        main()
