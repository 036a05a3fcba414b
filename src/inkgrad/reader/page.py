"""Reading one picture: search it, read and judge the candidates, and turn it if it lies the wrong way."""

from dataclasses import dataclass, replace

import numpy as np

from inkgrad.reader.find.maps import Kind
from inkgrad.reader.find.patches import Patch, cells_of, search
from inkgrad.reader.judge.candidates import Candidate, candidates
from inkgrad.reader.judge.choice import choose, judge
from inkgrad.reader.pyramid import Pixels, Pyramid
from inkgrad.reader.recognise.lines import Line
from inkgrad.reader.stages import Stages

_WORTH_TURNING = 0.3  # of the finder's votes
_READS_WELL = 0.75  # the share of characters that are probably right
_CLEARLY = 2  # times the rival's support
_UPRIGHT_START = 1.5  # characters of support: most pictures are upright
_SUREST_IF_AMBIGUOUS = 0.5
_UPSIDE_DOWN = str.maketrans("69", "96")
_PAGE_HEIGHTS = 8  # a picture this many times as high as its number is a page, which may lie any way up
_CROP_HEIGHTS = 2.5  # and one less than this was cut out by someone who could see which way was up
_ENOUGH_WRITING = 20  # cells, such as a short word fills
_PLENTY_OF_WRITING = 200  # cells: enough to go by the finder's votes alone
_SAMPLE = 12  # numbers


@dataclass
class Page:
    """A picture after `turns` quarter turns anticlockwise, and the numbers kept in it."""

    pyramid: Pyramid
    turns: int
    patches: list[Patch]
    numbers: list[Candidate]
    complete: float  # the chance that no number was missed
    surest: float = 1.0  # the chance that this is the right way up

    @property
    def support(self) -> float:
        """About how many characters were read rightly."""
        return sum(one.is_right * len(one.line.best[0]) for one in self.numbers)

    def cells_of(self, *kinds: Kind) -> float:
        return cells_of(self.patches, *kinds)


def read_page(pixels: Pixels, stages: Stages, printed: bool = False) -> Page:
    pyramid = Pyramid(pixels)
    patches = search(pyramid, stages.finder, printed)
    turned = Kind.TURNED_ONCE, Kind.TURNED_TWICE, Kind.TURNED_THRICE
    votes = np.array([_upright_cells(patches), *(cells_of(patches, kind) for kind in reversed(turned))]) + 1e-6
    tries = set(np.flatnonzero(votes / votes.sum() > _WORTH_TURNING).tolist())
    pages = []
    if 0 in tries or not tries or votes.sum() < _PLENTY_OF_WRITING:
        pages.append(_read(pyramid, 0, patches, stages, printed))
        tries |= {2} if _reads_better_upside_down(pages[0], stages) else set()
    for turns in sorted(tries - {0}):
        other = Pyramid(np.rot90(pixels, turns))
        pages.append(_read(other, turns, search(other, stages.finder, printed), stages, printed))

    def merit(page: Page) -> float:
        return (page.support + (0.1 if page.turns else _UPRIGHT_START)) * (_upright_cells(page.patches) + 1)

    best, *others = sorted(pages, key=merit, reverse=True)
    if (others and _CLEARLY * merit(others[0]) > merit(best)) or _reads_otherwise_upside_down(best):
        return replace(best, surest=_SUREST_IF_AMBIGUOUS)
    return best


def _read(pyramid: Pyramid, turns: int, patches: list[Patch], stages: Stages, printed: bool) -> Page:
    found = []
    for kind in (False, True)[: 1 + printed]:
        found += (some := candidates(pyramid, patches, stages.lines, kind))
        judge(some, patches, stages.judge)
    numbers, complete = choose(found)
    finest = min((patch.level for patch in patches), default=0)
    unread = sum(float((patch.chances[Kind.SMALL_HAND] > 0.5).sum()) for patch in patches if patch.level == finest)
    return Page(pyramid, turns, patches, numbers, complete / (1 + unread / _ENOUGH_WRITING))


def _reads_better_upside_down(page: Page, stages: Stages) -> bool:
    """The finder tells which way is up by words and print. Where there are only digits, the line network must."""
    lines = [one.line for one in page.numbers][:_SAMPLE]
    characters = sum(len(line.best[0]) for line in lines)
    if (
        characters < 2
        or page.support > _READS_WELL * characters
        or page.cells_of(Kind.WORD, Kind.PRINT) > _PLENTY_OF_WRITING
    ):
        return False
    if page.pyramid.height < _CROP_HEIGHTS * max(line.box.height for line in lines):
        return False
    flipped = stages.lines.read(
        page.pyramid, [(line.box._replace(angle=line.box.angle + np.pi), line.light_ink) for line in lines]
    )
    return _clarity(flipped) > _clarity(lines)


def _clarity(lines: list[Line]) -> float:
    return sum(line.best[1] * line.counts["written"] - line.counts["letter"] for line in lines)


def _reads_otherwise_upside_down(page: Page) -> bool:
    """Whether a page has nothing on it but digits that make other digits when turned, such as a lone 6."""
    text = "".join(one.line.best[0] for one in page.numbers)
    if not text or text.strip("0689") or text[::-1].translate(_UPSIDE_DOWN) == text:
        return False
    is_page = page.pyramid.height > _PAGE_HEIGHTS * max(one.line.box.height for one in page.numbers)
    return (is_page or page.turns > 0) and page.cells_of(Kind.WORD, Kind.PRINTED_NUMBER, Kind.PRINT) < _ENOUGH_WRITING


def _upright_cells(patches: list[Patch]) -> float:
    return cells_of(patches, Kind.NUMBER, Kind.WORD, Kind.PRINTED_NUMBER, Kind.PRINT)
