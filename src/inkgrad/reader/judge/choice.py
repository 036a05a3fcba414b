"""Judging the candidates, and keeping one for each number."""

from collections.abc import Sequence
from math import prod

import numpy as np

from inkgrad.reader.boxes import overlapping
from inkgrad.reader.find.patches import Patch
from inkgrad.reader.judge.candidates import Candidate
from inkgrad.reader.judge.evidence import evidence
from inkgrad.reader.networks import Network

_TOUCHING = 0.1  # of the smaller box
_FOR_DIGITS = 0.25  # what digits are worth if they may be only part of a number
_MAY_BE_WHOLE, _SURELY_A_NUMBER = 0.35, 0.85  # a candidate that is either is given, with its doubt
_MAY_BE_THE_ONLY_NUMBER = 0.05  # a picture was presumably brought because it holds one


def judge(candidates: Sequence[Candidate], patches: Sequence[Patch], network: Network) -> None:
    """Fill in each candidate's chances. The network gives each one's log-odds, given the one before."""
    if candidates:
        chances = np.cumprod(1 / (1 + np.exp(-np.clip(network(evidence(candidates, patches)), -30, 30))), axis=1)
        for candidate, row in zip(candidates, chances.tolist(), strict=True):
            candidate.is_number, candidate.is_whole, candidate.is_right = row


def choose(candidates: Sequence[Candidate]) -> tuple[list[Candidate], float]:
    """Return the best candidate for each place, and the chance that no number is among those left out."""
    ranked = sorted(candidates, key=lambda one: -(one.is_whole + one.is_right))
    rivals, worth = overlapping([one.line.box for one in ranked]), [_worth(one) for one in ranked]
    eligible = [index for index, one in enumerate(ranked) if one.line.guesses and _is_worth_giving(one)]
    chosen: set[int] = set()
    for index in eligible * 3:  # a candidate takes the place of those in its way if it is worth more than them all
        in_the_way = chosen.intersection(rivals[index])
        if worth[index] > sum(worth[other] for other in in_the_way):
            chosen = chosen - in_the_way | {index}
    # A doubtful box that reaches into a better one is a piece of that number, seen twice.
    order = sorted(chosen)
    touching = overlapping([ranked[index].line.box for index in order], _TOUCHING)
    pieces = {
        index
        for index, others in zip(order, touching, strict=True)
        if any(_is_piece_of(ranked[index], ranked[order[other]]) for other in others)
    }
    kept, doubts = [ranked[index] for index in order if index not in pieces], []
    settled = chosen.union(*(rivals[index] for index in chosen))
    for index, one in sorted(enumerate(ranked), key=lambda pair: -pair[1].is_number):
        if index not in settled and not one.printed:
            doubts.append(one)
            settled.update(rivals[index])
    if not kept and (readable := [one for one in ranked if one.line.best[1] * one.is_number > _MAY_BE_THE_ONLY_NUMBER]):
        kept = readable[:1]
    return kept, prod(1 - one.is_number for one in doubts)


def _is_piece_of(one: Candidate, other: Candidate) -> bool:
    return one.is_whole < _MAY_BE_WHOLE < other.is_whole and one.line.best[0] in other.line.best[0]


def _is_worth_giving(candidate: Candidate) -> bool:
    return candidate.is_whole > _MAY_BE_WHOLE or candidate.is_number > _SURELY_A_NUMBER


def _worth(candidate: Candidate) -> float:
    """About how many characters a candidate would get right, so that a whole and its parts can be compared."""
    text, chance = candidate.line.best
    each_digit = candidate.is_number * chance ** (1 / max(len(text), 1))
    return len(text) * ((candidate.is_whole + candidate.is_right) / 2 + _FOR_DIGITS * each_digit)
