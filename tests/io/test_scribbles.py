import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from napari_depthdeblur import InputError, read_scribbles

SIZE = (200, 150)
COLORS = [(255, 0, 0), (20, 200, 40), (30, 60, 255)]
# The first colour has two strokes, and the last crosses it.
LINES = [(0, (10, 15, 190, 30)), (0, (15, 130, 80, 140)), (1, (20, 70, 120, 95)), (2, (170, 10, 150, 140))]


def paint_strokes(background, colors=COLORS, width=7, softness=0, opacity=1):
    """Anti-aliased strokes on an RGBA background, and each colour's coverage."""
    drawing, coverage = background.convert("RGBA"), np.zeros((len(colors), *SIZE[::-1]))
    for color_index, line in LINES:
        mask = Image.new("L", (8 * SIZE[0], 8 * SIZE[1]))
        ImageDraw.Draw(mask).line([8 * v for v in line], round(255 * opacity), 8 * width)
        mask = mask.reduce(8).filter(ImageFilter.GaussianBlur(softness))
        stroke = Image.new("RGB", SIZE, colors[color_index])
        stroke.putalpha(mask)
        drawing.alpha_composite(stroke)
        coverage *= 1 - np.asarray(mask) / 255
        coverage[color_index] += np.asarray(mask) / 255
    return drawing, coverage


def assert_one_label_per_color(labels, coverage):
    assert labels.dtype == np.uint8 and len(np.unique(labels)) == len(coverage) + 1
    assigned_labels = [
        np.bincount(labels[color_coverage > 0.9])[1:].argmax() + 1 for color_coverage in coverage
    ]
    assert len(set(assigned_labels)) == len(coverage)
    for label, color_coverage in zip(assigned_labels, coverage, strict=True):
        assert np.mean(labels[color_coverage > 0.9] == label) > 0.7
        assert ndimage.binary_dilation(color_coverage > 0)[labels == label].all()


@pytest.mark.parametrize(
    "brush", [{}, {"width": 2}, {"width": 14, "softness": 3}], ids=["hard", "thin", "soft"]
)
@pytest.mark.parametrize("background", [(0, 0, 0, 0), "black", "white", "photo"], ids=str)
def test_painted_strokes(tmp_path, rgb_image, background, brush):
    background = Image.fromarray(rgb_image) if background == "photo" else Image.new("RGBA", SIZE, background)
    drawing, coverage = paint_strokes(background, **brush)
    drawing.save(tmp_path / "s.png")
    assert_one_label_per_color(read_scribbles(tmp_path / "s.png", rgb_image), coverage)


@pytest.mark.parametrize("background", ["white", "photo"])
@pytest.mark.parametrize("name", ["s.jpg", "s.gif"])
def test_strokes_tolerate_lossy_compression(tmp_path, rgb_image, background, name):
    drawing, coverage = paint_strokes(
        Image.fromarray(rgb_image) if background == "photo" else Image.new("RGB", SIZE, background)
    )
    drawing.convert("RGB").save(tmp_path / name, quality=85)
    assert_one_label_per_color(read_scribbles(tmp_path / name, rgb_image), coverage)


@pytest.mark.parametrize(("background", "greys"), [(0, (255, 170, 90)), (255, (0, 90, 170))])
def test_grey_strokes(tmp_path, background, greys):
    drawing, coverage = paint_strokes(Image.new("L", SIZE, background), [(grey,) * 3 for grey in greys])
    drawing.convert("L").save(tmp_path / "s.png")
    labels = read_scribbles(tmp_path / "s.png")
    assert_one_label_per_color(labels, coverage)


def test_a_thin_blended_stroke_gets_its_colors_label(tmp_path):
    coverage = np.zeros(SIZE[::-1])
    coverage[20:40, 20:180], coverage[100:103, 20:180] = 255, 255
    drawing = Image.new("RGB", SIZE, "white")
    drawing.paste("blue", mask=Image.fromarray(ndimage.gaussian_filter(coverage, 2).astype(np.uint8)))
    drawing.save(tmp_path / "s.png")
    labels = read_scribbles(tmp_path / "s.png")
    assert labels[30, 100] == labels[101, 100] == labels.max() == 1


def test_strokes_on_a_copy_of_a_grey_photo(tmp_path, rgb_image):
    photo = np.asarray(Image.fromarray(rgb_image).convert("L")) // 2 + 64
    drawing = photo.copy()
    drawing[20:26, 10:190], drawing[100:106, 10:190] = 0, 255
    Image.fromarray(drawing).save(tmp_path / "s.png")
    labels = read_scribbles(tmp_path / "s.png", photo)
    assert np.array_equal(labels > 0, drawing != photo) and {labels[22, 50], labels[102, 50]} == {1, 2}


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "palette", "transparent", "uint16", "int32"])
def test_a_label_image_keeps_its_numbers(tmp_path, mode):
    labels = np.zeros(SIZE[::-1], np.uint8)
    labels[10:15, 5:100], labels[15:20, 5:100], labels[90, 90] = 3, 4, 200
    image = Image.fromarray(labels.astype(mode) if "int" in mode else labels)
    if mode == "palette":
        image.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    elif mode == "transparent":
        image.putalpha(Image.fromarray(labels > 0))
    elif "int" not in mode:
        image = image.convert(mode)
    path = tmp_path / ("s.tif" if mode == "int32" else "s.png")
    image.save(path)
    assert np.array_equal(read_scribbles(path), labels)


def test_similar_colors_without_antialiasing_get_separate_labels(tmp_path):
    drawing = np.full((*SIZE[::-1], 3), 255, np.uint8)
    drawing[10:15, 5:100], drawing[50:55, 5:100] = (200, 0, 0), (180, 0, 10)
    Image.fromarray(drawing).save(tmp_path / "s.png")
    assert np.bincount(read_scribbles(tmp_path / "s.png").ravel())[1:].tolist() == [475, 475]


def test_ambiguous_scribbles_are_rejected(tmp_path, rgb_image):
    excess_labels = np.zeros(SIZE[::-1], np.uint8)
    excess_labels[:60] = np.arange(1, 21).repeat(10)
    drawings = {
        "are 100 x 150 pixels, but the photo is 200 x 150": Image.new("L", (100, 150)),
        "No strokes": Image.fromarray(rgb_image),
        "must lie on": Image.fromarray(rgb_image[::-1]),
        "full opacity": paint_strokes(Image.fromarray(rgb_image), opacity=0.5)[0],
        "limit is 16 layers": Image.fromarray(excess_labels),
    }
    for message, drawing in drawings.items():
        drawing.save(tmp_path / "s.png")
        with pytest.raises(InputError, match=f"s.png: .*{message}"):
            read_scribbles(tmp_path / "s.png", rgb_image)
