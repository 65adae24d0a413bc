"""Sharp source images: crops of a directory's photos, plus drawn text, patterns and overlays."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SOURCE_SIZE = 352
SUFFIXES = (".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
MIN_MEAN_GRADIENT = 1.5  # In 8-bit levels.
LETTERS = list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + " " * 20)


def list_photos(directory):
    paths = sorted(path for path in directory.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise ValueError(f"{directory} contains no file with a suffix in {', '.join(SUFFIXES)}")
    return paths


def read_rgb(path):
    with Image.open(path) as photo:
        return photo.convert("RGB")


def load_scenes(paths, rng):
    """(images, `SOURCE_SIZE`, `SOURCE_SIZE`, 3) bytes."""
    crops = [crop for path in paths for crop in extract_crops(path)]
    if not crops:
        raise ValueError(f"No crop of the {len(paths)} photos has a mean gradient of {MIN_MEAN_GRADIENT}")
    drawn = [draw_text(crop, rng) for crop in crops[::7]] + [draw_pattern(crop, rng) for crop in crops[::20]]
    return np.stack(crops + drawn)


def extract_crops(path):
    """The textured crops of a photo, downscaled to remove its own softness, noise and JPEG blocks."""
    photo = read_rgb(path)
    scale = max(0.6 if path.suffix.lower() == ".png" else 0.42, SOURCE_SIZE / min(photo.size))
    photo = photo.resize([round(length * scale) for length in photo.size], Image.Resampling.LANCZOS)
    lefts, tops = (
        np.linspace(0, n - SOURCE_SIZE, round(n / SOURCE_SIZE), dtype=int).tolist() for n in photo.size
    )
    crops = [photo.crop((x, y, x + SOURCE_SIZE, y + SOURCE_SIZE)) for y in tops for x in lefts]
    return [crop for crop in crops if np.abs(np.diff(np.float32(crop), axis=0)).mean() >= MIN_MEAN_GRADIENT]


def sample_text(rng, length, line_count=1):
    return "\n".join("".join(rng.choice(LETTERS, max(2, length))) for _ in range(max(1, line_count)))


def sample_color(rng):
    color = rng.integers(256) + rng.normal(size=3) * rng.choice([4, 70])
    return tuple(color.clip(0, 255).astype(int).tolist())


def draw_text(photo, rng):
    """Signs, lines and text pages, which photo collections lack. Supersampled by a factor of two."""
    size = 2 * SOURCE_SIZE
    image = photo.resize((size, size), Image.Resampling.LANCZOS)
    draw = ImageDraw.Draw(image)
    if rng.random() < 0.25:
        height, colors = int(rng.integers(20, 56)), [(int(rng.integers(170, 256)),) * 3, (20, 20, 20)]
        background, ink = colors[:: rng.choice([1, 1, 1, -1])]
        draw.rectangle([0, 0, size, size], background)
        text = sample_text(rng, 3 * size // height, size // height)
        draw.text((0, 0), text, ink, ImageFont.load_default(height), spacing=height * rng.uniform(0.1, 0.8))
    else:
        for _ in range(rng.integers(3, 25)):
            x, y, width, height = *rng.integers(-80, size, 2).tolist(), *rng.integers(12, 380, 2).tolist()
            if rng.random() < 0.3:
                end = rng.integers(0, size, 2).tolist()
                draw.line([x, y, *end], sample_color(rng), int(rng.integers(1, 14)))
                continue
            draw.rectangle([x, y, x + width, y + height], sample_color(rng) if rng.random() < 0.7 else None)
            points = int(np.exp(rng.uniform(2.8, 4.8)))
            text = sample_text(rng, 2 * width // points, height // points)
            font, stroke_width = ImageFont.load_default(points), int(rng.integers(1 + points // 22))
            draw.text((x + 4, y), text, sample_color(rng), font, stroke_width=stroke_width)
    return image.resize(photo.size, Image.Resampling.LANCZOS)


def draw_pattern(photo, rng):
    """A periodic texture, whose autocorrelation can be mistaken for that of a kernel."""
    height, width = rng.integers(8, 60, 2)
    cell = np.asarray(photo.resize((width + 30, height + 30)))[:height, :width]
    pattern = np.tile(cell, (SOURCE_SIZE // 8, SOURCE_SIZE // 8, 1))[:SOURCE_SIZE, :SOURCE_SIZE]
    return Image.blend(Image.fromarray(pattern), photo, rng.uniform(0.05, 0.4))


def draw_overlay(rng, size):
    """A caption, scratches or hot pixels, as gray and alpha planes from 0 to 1."""
    image = Image.new("LA", (2 * size, 2 * size))
    draw, kind, ink = ImageDraw.Draw(image), rng.integers(4), (int(rng.choice([255, 255, 220, 170, 20])), 255)
    if kind < 2:
        points, position = int(rng.integers(22, 70)), rng.integers([-50, 30], [size, 2 * size - 80]).tolist()
        text, outline = sample_text(rng, rng.integers(6, 30), rng.integers(1, 3)), int(rng.integers(5) * kind)
        font = ImageFont.load_default(points)
        draw.text(position, text, ink, font, stroke_width=outline, stroke_fill=(0, 255))
    for _ in range(rng.integers(1, 7) * (kind == 2)):
        angles = rng.uniform(0, 7) + rng.normal(size=rng.integers(5, 50)).cumsum() * rng.uniform(0, 0.2)
        curve = rng.uniform(0, 2 * size, 2) + 10 * np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(0)
        draw.line(curve.ravel().tolist(), ink, int(rng.integers(2, 6)))
    for _ in range(rng.integers(25) * (kind == 2)):
        draw.circle(rng.uniform(0, 2 * size, 2).tolist(), rng.uniform(1, 5), ink)
    overlay = np.array(image.resize((size, size), Image.Resampling.BOX))
    if kind == 3:
        overlay[rng.random((size, size)) < 10 ** rng.uniform(-3.7, -2.5)] = ink
    return overlay.transpose(2, 0, 1) / np.float32(255)
