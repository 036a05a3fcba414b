"""The open fonts that scenes are drawn with: hands, thinned to a pen's line, and typefaces."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from string import ascii_letters

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from inkgrad.errors import DataError
from inkgrad.reader.alphabet import DIGITS
from inkgrad.reader.draw.glyphs import Points, points_of
from inkgrad.reader.strokes import thin

SYSTEM_FONTS = Path("/usr/share/fonts")
NPM_FOLDER = Path("~/.inkgrad-fonts")
DICTIONARY = Path("/usr/share/dict/american-english")

# Debian's packages, each with its files under SYSTEM_FONTS/*/.
DEBIAN_HANDS = {
    "breip": "breip/Breip.ttf",
    "bwht": "bwht/*",
    "dancingscript": "dancingscript/*Regular*",
    "dkg-handwriting": "fifthhorseman/dkg.ttf",
    "ecolier-court": "ecolier-court/*",
    "kristi": "kristi/*",
    "rufscript": "rufscript/*",
    "sjfonts": "sjfonts/*",
}
DEBIAN_TYPEFACES = {
    "crosextra-carlito": "crosextra/Carlito*",
    "dejavu-core": "dejavu/DejaVuS[ae][nr][si]*",
    "freefont-ttf": "freefont/*",
    "gnutypewriter": "gnutypewriter/*",
    "liberation": "liberation/*",
    "ocr-b": "ocr-b/OCRB.otf",
    "oldstandard": "fonts-oldstandard/*",
    "open-sans": "open-sans/*",
    "urw-base35": "urw-base35/[CNPU]*.otf",
}
# Fontsource's packages on npm. The cursive ones join their letters.
CURSIVE_HANDS = (
    "alex-brush", "allura", "bad-script", "birthstone", "cedarville-cursive", "corinthia", "damion",
    "dawning-of-a-new-day", "ephesis", "herr-von-muellerhoff", "homemade-apple", "italianno", "la-belle-aurore",
    "licorice", "marck-script", "montecarlo", "mr-de-haviland", "ms-madi", "oooh-baby", "parisienne", "pinyon-script",
    "sacramento", "satisfy", "smooch", "vibur", "whisper", "yellowtail", "zeyada",
)  # fmt: skip
UNJOINED_HANDS = (
    "annie-use-your-telescope", "architects-daughter", "caveat", "caveat-brush", "chilanka", "covered-by-your-grace",
    "delicious-handrawn", "farsan", "gaegu", "gloria-hallelujah", "gochi-hand", "handlee", "indie-flower", "kalam",
    "liu-jian-mao-cao", "long-cang", "ma-shan-zheng", "mansalva", "nanum-brush-script", "nanum-pen-script", "neucha",
    "nothing-you-could-do", "over-the-rainbow", "patrick-hand", "permanent-marker", "playpen-sans", "poor-story",
    "reenie-beanie", "rock-salt", "schoolbell", "shadows-into-light", "shantell-sans", "short-stack", "sriracha",
    "sue-ellen-francisco", "swanky-and-moo-moo", "the-girl-next-door", "twinkle-star", "yomogi", "yusei-magic",
    "zen-kurenaido", "zhi-mang-xing",
)  # fmt: skip
NPM_TYPEFACES = (
    "arvo", "bodoni-moda", "courier-prime", "eb-garamond", "im-fell-english", "lato", "libre-franklin",
    "merriweather", "montserrat", "oswald", "pt-serif", "roboto", "roboto-condensed", "share-tech-mono",
    "special-elite", "ubuntu",
)  # fmt: skip
_HANZI = (
    "年月日姓名学号成绩班级分数合计金额单位总第页时间地点记录人员注备平期末考试题答案元角的一是在不了有和中大为上个我"
)
OTHER_SCRIPTS = {
    ("long-cang", "chinese-simplified"): _HANZI,
    ("kalam", "devanagari"): "अआइईकखगघचछजझटठडणतथदधनपफबभमयलवशषसह",
    ("chilanka", "malayalam"): "അആഇകഖഗഘങചഛജഞടഡണതഥദധനപഫബഭമയലവശഷസഹള",
    ("nanum-pen-script", "korean"): "가나다라마바사아자하년월일원합계성명번호금액학생점수",
    ("bad-script", "cyrillic"): "авгдежиклмнпртуфхцшщыюяЖИЛПФЦШЯ",
}
_IN_MANY_SCRIPTS = "devanagari", "malayalam", "cyrillic"
SYMBOLS = "$£€%&#@()*=+"
_SIZE, _SHEET, _LEFT, _BASELINE = 64, 136, 24, 92
_X_HEIGHT = 0.55  # of every hand's small letters, in digit heights


@dataclass
class Hand:
    """Each character's centre line, with y from 0 at a digit's top to 1 on the baseline, and the pen's advance."""

    glyphs: dict[str, Points]
    advances: dict[str, float]
    cursive: bool = False


class Typeface:
    """Sets text from glyphs that are rendered once."""

    def __init__(self, font: ImageFont.FreeTypeFont) -> None:
        self._font = font
        self._glyphs: dict[str, NDArray[np.uint8]] = {}
        self.digit_height = -font.getbbox("8", anchor="ls")[1]
        self.baseline = round(1.3 * self.digit_height)

    def glyph(self, character: str) -> NDArray[np.uint8]:
        if character not in self._glyphs:
            left, _, right, _ = self._font.getbbox(character, anchor="ls")
            left, right = min(left, 0), max(right, self._font.getlength(character))
            sheet = Image.new("L", (max(1, round(right - left)), round(1.65 * self.digit_height)))
            ImageDraw.Draw(sheet).text((-left, self.baseline), character, 255, self._font, anchor="ls")
            self._glyphs[character] = np.asarray(sheet)
        return self._glyphs[character]


@dataclass
class Fonts:
    """The default is what needs no installing: no hands, and Pillow's own typeface."""

    hands: list[Hand] = field(default_factory=list)
    other_scripts: list[Hand] = field(default_factory=list)
    typefaces: list[Typeface] = field(default_factory=lambda: [Typeface(_pillows_font())])
    chinese: Typeface | None = None
    dictionary: list[str] = field(default_factory=list)
    many_scripts: Typeface | None = None

    def word(self, random: Random) -> str:
        if not self.dictionary:
            return "".join(random.choices("acdefhkmnprtuvw", k=random.randint(2, 7)))
        word = min(random.choices(self.dictionary, k=random.choice([1, 2, 6, 30])), key=len)
        return random.choice([word, word, word, word.title(), word.title(), word.upper()])

    def foreign(self, random: Random) -> str:
        """A word for `many_scripts` to print."""
        letters = random.choice([one for (_, script), one in OTHER_SCRIPTS.items() if script in _IN_MANY_SCRIPTS])
        return "".join(random.choices(letters, k=random.randint(2, 6)))

    def hanzi(self, random: Random) -> str:
        return "".join(random.choices(_HANZI, k=random.randint(1, 4)))


def _debian_files() -> dict[str, list[Path]]:
    return {
        f"fonts-{name}": sorted(SYSTEM_FONTS.glob(f"*/{files}"))
        for name, files in (DEBIAN_HANDS | DEBIAN_TYPEFACES | {"wqy-microhei": "wqy/wqy-microhei*"}).items()
    }


def check_fonts() -> None:
    """Raise a DataError that says how to install whatever is missing."""
    debian, advice = _debian_files(), []
    if missing := [name for name, files in debian.items() if not files] + ["wamerican"] * (not DICTIONARY.exists()):
        advice.append(f"sudo apt-get install {' '.join(missing)}")
    npm = CURSIVE_HANDS + UNJOINED_HANDS + NPM_TYPEFACES
    if missing := [f"@fontsource/{name}" for name in npm if not _npm_file(name).exists()]:
        advice.append(f"npm install --prefix {NPM_FOLDER} {' '.join(missing)}")
    if advice:
        raise DataError(f"training the reader from scratch needs fonts; install them with: {' && '.join(advice)}")


@cache
def installed_fonts() -> Fonts:
    check_fonts()
    debian = _debian_files()
    latin = DIGITS + ascii_letters + SYMBOLS
    hands = [_hand(_npm_file(name), latin, name in CURSIVE_HANDS) for name in CURSIVE_HANDS + UNJOINED_HANDS]
    hands += [_hand(file, latin) for name in DEBIAN_HANDS for file in debian[f"fonts-{name}"]]
    typefaces = [file for name in DEBIAN_TYPEFACES for file in debian[f"fonts-{name}"]]
    slanted = [file for file in typefaces if "Ita" in file.name or "Obl" in file.name]
    typefaces = [file for file in typefaces if file not in slanted] + slanted[::4]  # forms are mostly upright
    typefaces += map(_npm_file, NPM_TYPEFACES)
    words = DICTIONARY.read_text(encoding="utf-8").split()
    return Fonts(
        hands,
        [_hand(_npm_file(*script), characters) for script, characters in OTHER_SCRIPTS.items()],
        [Typeface(ImageFont.truetype(file, 48)) for file in typefaces],
        Typeface(ImageFont.truetype(debian["fonts-wqy-microhei"][0], 48)),
        [word for word in words if word.isascii() and word.isalpha() and word.islower() and 1 < len(word) < 11],
        Typeface(ImageFont.truetype(next(file for file in typefaces if file.name == "FreeSerif.ttf"), 48)),
    )


def _npm_file(name: str, script: str = "latin") -> Path:
    return NPM_FOLDER.expanduser() / f"node_modules/@fontsource/{name}/files/{name}-{script}-400-normal.woff2"


def _pillows_font() -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(48)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


def _hand(file: Path, characters: str, cursive: bool = False) -> Hand:
    font = ImageFont.truetype(file, _SIZE)
    capital = -font.getbbox("H" if "H" in characters else characters[:9], anchor="ls")[1]
    font = ImageFont.truetype(file, round(_SIZE * 56 / capital))
    sheet = Image.new("L", (_SHEET, _SHEET * len(characters)))
    for row, character in enumerate(characters):
        cell = Image.new("L", (_SHEET, _SHEET))
        ImageDraw.Draw(cell).text((_LEFT, _BASELINE), character, 255, font, anchor="ls")
        sheet.paste(cell.crop((0, 0, _SHEET, _SHEET - 2)), (0, row * _SHEET))
    lines = thin(np.asarray(sheet) > 70).reshape(-1, _SHEET, _SHEET)
    small = min(-font.getbbox("aceo", anchor="ls")[1], 56) if "a" in characters else 56
    hand = Hand({}, {}, cursive)
    for character, line in zip(characters, lines, strict=True):
        x, y = points_of(line) - np.array([[_LEFT], [_BASELINE]], np.float32)
        scale = 1 / 56
        if character.islower() and small < _X_HEIGHT * 56:  # a script's tiny letters are brought up to size
            scale = _X_HEIGHT / small
            y = np.interp(y, [-2 * 56, -56, -small, 0, 56], [-2, -1, -_X_HEIGHT, 0, 1]).astype(np.float32) / scale
        if line.any():
            hand.glyphs[character] = np.array([x * scale, 1 + y * scale], np.float32)
            hand.advances[character] = font.getlength(character) * scale
    return hand
