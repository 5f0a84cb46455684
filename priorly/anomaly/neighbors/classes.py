"""Tell classes apart, two at a time, by the classes of the nearest training rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from priorly import limits
from priorly.anomaly.calibration.choice import Choice, choose_for_classes
from priorly.anomaly.calibration.held_out import HeldOutLogRatios
from priorly.anomaly.calibration.labelled import Pairs, TwoClasses, stratified_folds
from priorly.anomaly.calibration.votes import Votes
from priorly.anomaly.copies import first_copies, originals
from priorly.anomaly.fit import BLOCKS, Fit
from priorly.anomaly.neighbors import kamap
from priorly.anomaly.neighbors.lmnn import learn_transform
from priorly.anomaly.neighbors.search import Index, OwnNeighbours
from priorly.arrays import Array
from priorly.inputs import Labels
from priorly.progress import track

_TARGETS = 3
_METRIC_FOLDS = 5


@dataclass(frozen=True)
class Options:
    """``first_step`` is None for plain distances, and ``log_priors`` has one entry a class.

    Without an ``optimizer``, k is the largest, which gives the score its finest steps.
    """

    labels: Labels
    order: float
    most_neighbours: int
    optimizer: kamap.Optimizer | None
    first_step: float | None
    log_priors: Array
    method: str


class Space:
    """Labelled rows in the space where distances are taken."""

    def __init__(self, values: Array, codes: Array, transform: Array | None, order: float) -> None:
        self.transform, self._origin = transform, values[0]
        # Ties go to the earlier row. In a table sorted by class, that would favour the first class.
        self._shuffled = np.random.default_rng(0).permutation(len(values))
        self._codes, self._index = codes, Index(self._place(values[self._shuffled]), order)

    def nearest(self, values: Array, k: int) -> tuple[Array, Array]:
        distances, positions = self._index.query(self._place(values), k)
        return distances, self._shuffled[positions]

    def votes(self, values: Array, k: int) -> Array:
        """The classes of the nearest rows, as (m, k). Past the last row they are -1."""
        found = self._codes[self.nearest(values, min(k, len(self._codes)))[1]]
        return np.pad(found, ((0, 0), (0, k - found.shape[1])), constant_values=-1)

    def own_neighbours(self, k: int, earlier: OwnNeighbours | None) -> OwnNeighbours:
        """``earlier`` are those of the first rows, among themselves."""
        if earlier is None:
            return OwnNeighbours.search(self._index, k).renumbered(self._shuffled)
        places = np.argsort(self._shuffled)[: len(earlier.floors)]
        return earlier.mended(self._index, k, places, 1.0).renumbered(self._shuffled)

    def _place(self, values: Array) -> Array:
        if self.transform is None:
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            placed = np.nan_to_num((values - self._origin) @ self.transform.T)
        return np.clip(placed, -limits.MAGNITUDE, limits.MAGNITUDE)


class ClassesFit(Fit):
    """Scores have one column for each of ``pairs``. A high score speaks for its second class."""

    def __init__(
        self, values: Array, codes: Array, options: Options, earlier: OwnNeighbours | None
    ) -> None:
        self.kept, self._searched = _without_copies(values, codes), None
        is_plain = len(self.kept) == len(values) and options.first_step is None
        if len(self.kept) < len(values):
            values, codes = values[self.kept], codes[self.kept]
        self._values, self._codes, self._options = values, codes, options
        self._sizes = np.bincount(codes)
        self.pairs = list(combinations(range(len(self._sizes)), 2))
        self.most_neighbours = min(options.most_neighbours, len(values) - 1)
        self.space = Space(values, codes, self._learn(values, codes), options.order)
        self._method, self._reason = choose_for_classes(options.method, codes, values)
        if self._method == "blocked":
            self._tuning_votes = self._fold_votes(BLOCKS, relearn=False)
        else:
            own = self.space.own_neighbours(self.most_neighbours, earlier if is_plain else None)
            self._tuning_votes = codes[own.positions[:, : self.most_neighbours]]
            self._searched = own if is_plain else None
        self.chosen = [self._choose(pair) for pair in track(self.pairs)]

    def handover(self) -> OwnNeighbours | None:
        """What a fit on more rows can start from."""
        return self._searched

    def recall_map(self, pair: tuple[int, int]) -> tuple[Array, Array, Array]:
        first, second = self._held_out(self._tuning_votes, pair)
        return kamap.recall_map(first, second, self._log_share_ratio(pair))

    def score(self, values: Array) -> Array:
        return self.score_votes(self.space.votes(values, self.most_neighbours))

    def score_votes(self, votes: Array) -> Array:
        scores = np.empty((len(votes), len(self.pairs)))
        for place, (pair, (k, _)) in enumerate(zip(self.pairs, self.chosen, strict=True)):
            first, second = ((votes[:, :k] == code).sum(axis=1) for code in pair)
            scores[:, place] = kamap.log_ratio(first, second, self._log_share_ratio(pair))
            scores[:, place] += self._log_prior_odds(pair)
        return scores

    def winners(self, votes: Array, second_wins: Array) -> Array:
        """The class that wins the most pairs. Nearer neighbours break a tie."""
        rows, wins = np.arange(len(votes)), np.zeros((len(votes), len(self._sizes)))
        for (first, second), flags in zip(self.pairs, second_wins.T, strict=True):
            wins[rows, np.where(flags, second, first)] += 1
        for rank, codes in enumerate(votes.T):
            wins[rows, codes] += 1 / ((rank + 1) * (rank + 2))
        return wins.argmax(axis=1)

    def calibrate(self, method: str, for_confidence: bool) -> Choice:
        balanced = np.array([a for _, a in self.chosen])
        return Choice(self._method, self._reason, Pairs(balanced, self._laws))

    def _choose(self, pair: tuple[int, int]) -> tuple[int, float]:
        if self._options.optimizer is None:
            return self.most_neighbours, self._log_share_ratio(pair)
        return kamap.optimise(self._options.optimizer, *self.recall_map(pair))

    def _laws(self) -> list[TwoClasses]:
        # A learnt metric has seen every row, which would flatter their scores.
        is_learnt = self._options.first_step is not None
        votes = self._fold_votes(_METRIC_FOLDS, relearn=True) if is_learnt else self._tuning_votes
        laws: list[TwoClasses] = []
        for pair, (k, a) in zip(self.pairs, self.chosen, strict=True):
            offset = self._log_prior_odds(pair)
            first, second = (
                HeldOutLogRatios(scores[:, k - 1] + offset, dependent=self._method == "blocked")
                for scores in self._held_out(votes, pair)
            )
            ceiling = kamap.log_ratio(np.zeros(1), np.full(1, k), self._log_share_ratio(pair))[0]
            labels = self._options.labels[pair[0]], self._options.labels[pair[1]]
            laws.append(Votes(first, second, a, offset, ceiling=ceiling + offset, labels=labels))
        return laws

    def _held_out(self, votes: Array, pair: tuple[int, int]) -> list[Array]:
        """For the rows of each class of the pair, their scores at every k."""
        parts = (votes[self._members[own]] for own in pair)
        counts = ([(part == code).cumsum(axis=1) for code in pair] for part in parts)
        return [kamap.log_ratio(i, j, self._log_share_ratio(pair)) for i, j in counts]

    def _fold_votes(self, folds: int, relearn: bool) -> Array:
        votes = np.empty((len(self._codes), self.most_neighbours), dtype=np.intp)
        for fold in track(stratified_folds(self._codes, folds)):
            values, codes = np.delete(self._values, fold, axis=0), np.delete(self._codes, fold)
            transform = self._learn(values, codes) if relearn else self.space.transform
            space = Space(values, codes, transform, self._options.order)
            votes[fold] = space.votes(self._values[fold], self.most_neighbours)
        return votes

    def _learn(self, values: Array, codes: Array) -> Array | None:
        if self._options.first_step is None or np.ptp(codes) == 0:
            return None
        targets = min(_TARGETS, self.most_neighbours)
        return learn_transform(values, codes, targets, self._options.first_step)

    @cached_property
    def _members(self) -> list[Array]:
        return [np.flatnonzero(self._codes == code) for code in range(len(self._sizes))]

    def _log_share_ratio(self, pair: tuple[int, int]) -> float:
        return float(np.log(self._sizes[pair[0]] / self._sizes[pair[1]]))

    def _log_prior_odds(self, pair: tuple[int, int]) -> float:
        return float(self._options.log_priors[pair[1]] - self._options.log_priors[pair[0]])


def _without_copies(values: Array, codes: Array) -> Array:
    """Positions. A copy would be its own row's nearest neighbour, and make k = 1 look perfect."""
    kept = []
    for code in range(codes.max() + 1):
        (members,) = np.nonzero(codes == code)
        firsts = first_copies(values[members])
        kept.append(members if firsts is None else members[originals(firsts)])
    return np.sort(np.concatenate(kept))
