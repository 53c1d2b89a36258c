"""`glyphs`, which needs no download: characters are the classes, drawn in matplotlib's fonts with seeded distortion."""

import unicodedata
from importlib import metadata
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from episodes.seeding import generator
from episodes.source import Source
from episodes.store import NO_SPLIT

SIZE, CANVAS, INK = 28, 56, 40  # px: of the images, of the drawing before it is shrunk, and of the character on that
IMAGES_A_CLASS = 30
# Latin, Greek, Cyrillic, currency, letter-like symbols, arrows and mathematics.
BLOCKS = [(0x21, 0x2AF), (0x391, 0x52F), (0x20A0, 0x22FF)]
FONTS = ("DejaVuSans*.ttf", "DejaVuSerif*.ttf", "STIXGeneral*.ttf")
FEWEST_FONTS = 12
LOOK_ALIKE = 0.85  # the correlation of two characters, in the median font, from which only the first is kept


def version() -> tuple[object, ...]:
    return 2, metadata.version("matplotlib"), metadata.version("pillow")


def read() -> Source:
    drawings = _without_look_alikes(_draw_all())
    images = [
        _distort(list(by_font.values())[index % len(by_font)], generator(0, f"glyph {character}", index))
        for character, by_font in drawings.items()
        for index in range(IMAGES_A_CLASS)
    ]
    labels = np.arange(len(drawings)).repeat(IMAGES_A_CLASS)
    names = [unicodedata.name(character) for character in drawings]
    return Source(np.stack(images)[..., None], labels, names, NO_SPLIT, SIZE, 1, independent=True)


def _draw_all() -> dict[str, dict[str, Image.Image]]:
    """By character and font. Accented letters are left out: each is another class with a speck added."""
    import matplotlib
    from matplotlib.ft2font import FT2Font

    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    paths = sorted(path for pattern in FONTS for path in folder.glob(pattern) if "Display" not in path.name)
    fonts = [(path.name, ImageFont.truetype(path, INK), FT2Font(str(path)).get_charmap()) for path in paths]
    drawings = {}
    for character in (chr(code) for first, last in BLOCKS for code in range(first, last + 1)):
        having = [(name, font) for name, font, codes in fonts if ord(character) in codes]
        plain = unicodedata.category(character)[0] in "LNSP" and not unicodedata.decomposition(character)
        if len(having) >= FEWEST_FONTS and plain and " WITH " not in unicodedata.name(character):
            drawings[character] = {name: _draw(character, font) for name, font in having}
    return drawings


def _draw(character: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Centred and at one size, so that c and C are found to be alike."""
    page = Image.new("L", (3 * INK, 3 * INK))
    ImageDraw.Draw(page).text((1.5 * INK, 1.5 * INK), character, 255, font, anchor="mm")
    ink = page.crop(page.getbbox())
    side = round(max(ink.size) * CANVAS / INK)
    square = Image.new("L", (side, side))
    square.paste(ink, ((side - ink.width) // 2, (side - ink.height) // 2))
    return square.resize((CANVAS, CANVAS), Image.Resampling.BILINEAR)


def _without_look_alikes(drawings: dict[str, dict[str, Image.Image]]) -> dict[str, dict[str, Image.Image]]:
    fonts = sorted({font for by_font in drawings.values() for font in by_font})
    shapes = np.full((len(fonts), len(drawings), 14 * 14), np.nan)
    for place, by_font in enumerate(drawings.values()):
        for font, drawing in by_font.items():
            shapes[fonts.index(font), place] = np.asarray(drawing.reduce(CANVAS // 14)).ravel()
    shapes -= shapes.mean(2, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=2, keepdims=True)
    alike = np.nanmedian(shapes @ shapes.mT, axis=0) >= LOOK_ALIKE
    return {name: by_font for place, (name, by_font) in enumerate(drawings.items()) if not alike[place, :place].any()}


def _distort(drawing: Image.Image, rng: np.random.Generator) -> np.ndarray:
    """Move each corner of the drawing on its own."""
    corners = CANVAS * (np.array([0, 0, 0, 1, 1, 1, 1, 0]) + rng.uniform(-0.15, 0.15, 8))
    warped = drawing.transform(drawing.size, Image.Transform.QUAD, corners.tolist(), Image.Resampling.BILINEAR)
    return np.asarray(warped.reduce(CANVAS // SIZE))
