"""Real votes of real members: the runs of bagging and of AmpMC.

Sizes rise, and are nested: a run of size T counts the first T ballots of the largest size. A tie is
settled by a draw that depends on the run, the row and the size, and on nothing else.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from bagmc.learners.bootstrap import member_seeds, random_below, random_bits
from bagmc.seeds import derive_seed
from bagmc.theory.votes import VoteMatrix
from bagmc.threads import in_order, spans

Casting = Callable[[slice, np.ndarray], Iterator[np.ndarray]]
"""Given some runs and rows, yields the ballots [run, row] of each position in turn."""
Choice = Callable[[slice, int], np.ndarray]
"""Given some runs and a position, returns the member that each run has there."""

_BALLOTS_PER_STEP = 2**17


def bagging_errors(
    matrix: VoteMatrix,
    sizes: np.ndarray,
    runs: int,
    choose: Choice,
    seed: int,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """Return the errors [run, size] of ensembles whose members vote on every row.

    With the mask `among`, only those rows' errors are added up.
    """

    def cast(some: slice, rows: np.ndarray) -> Iterator[np.ndarray]:
        for position in range(sizes.max()):
            yield columns[rows[0]][choose(some, position)]

    blocks = _row_blocks(matrix, among, 2048)
    columns = {rows[0]: matrix.ballots.take(rows, axis=1) for rows in blocks}
    return _errors(matrix, sizes, runs, cast, blocks, seed, among)


def ampmc_errors(matrix: VoteMatrix, sizes: np.ndarray, runs: int, seed: int) -> np.ndarray:
    """Return the errors [run, size] of votes whose members are drawn afresh for each row."""

    def cast(some: slice, rows: np.ndarray) -> Iterator[np.ndarray]:
        generator = np.random.default_rng(derive_seed(seed, "members", some.start, int(rows[0])))
        columns = matrix.ballots.take(rows, axis=1)
        places = np.arange(len(rows))
        for _ in range(sizes.max()):
            members = generator.integers(matrix.members, size=(some.stop - some.start, len(rows)))
            members *= len(rows)
            members += places
            yield columns.take(members)

    return _errors(matrix, sizes, runs, cast, _row_blocks(matrix, None, 256), seed, None)


def in_turn(stride: int) -> Choice:
    """Give each run `stride` members of its own, in the pool's order."""
    return lambda runs, position: np.arange(runs.start, runs.stop) * stride + position


def with_replacement(matrix: VoteMatrix, runs: int, seed: int) -> Choice:
    """Draw each run's members by their weights. More runs or positions leave the first alone."""
    streams = member_seeds(derive_seed(seed, "members"), range(runs), range(1))
    bounds = np.cumsum(matrix.member_weights)[:-1]

    def choose(some: slice, position: int) -> np.ndarray:
        index = np.array([position], np.uint64)
        if matrix.equal_members:
            return random_below(streams[some], index, np.uint64(matrix.members)).astype(np.intp)
        return np.searchsorted(bounds, random_bits(streams[some], index) / 2.0**64, side="right")

    return choose


def _row_blocks(matrix: VoteMatrix, among: np.ndarray | None, length: int) -> list[np.ndarray]:
    """Return the rows that some draw could change, with those of few candidates together."""
    in_doubt = (matrix.p > 0) & (matrix.p < 1)
    rows = np.flatnonzero(in_doubt if among is None else in_doubt & among)
    rows = rows[np.argsort(np.count_nonzero(matrix.shares[rows], axis=1), kind="stable")]
    return [rows[block] for block in spans(len(rows), length)]


def _errors(
    matrix: VoteMatrix,
    sizes: np.ndarray,
    runs: int,
    cast: Casting,
    blocks: list[np.ndarray],
    seed: int,
    among: np.ndarray | None,
) -> np.ndarray:
    # Equal rows are counted in whole numbers, so that no grouping of them changes a digit.
    weights = np.ones(matrix.rows) if matrix.equal_rows else matrix.row_weights
    tie_streams = member_seeds(derive_seed(seed, "ties"), range(runs), range(1))

    def count(task: tuple[slice, np.ndarray]) -> np.ndarray:
        some, rows = task
        candidates = int(np.count_nonzero(matrix.shares[rows[-1]]))
        verdicts = _wrong_rows(cast(some, rows), candidates, sizes, tie_streams[some], rows)
        if matrix.equal_rows:
            totals = [
                np.bitwise_count(np.packbits(wrong, axis=1)).sum(axis=1) for wrong in verdicts
            ]
        else:
            totals = [wrong @ weights[rows] for wrong in verdicts]
        return np.column_stack(totals)

    lost = matrix.p == 0 if among is None else (matrix.p == 0) & among
    errors = np.full((runs, len(sizes)), weights[lost].sum())
    widest = max(map(len, blocks), default=1)
    tasks = list(product(spans(runs, _BALLOTS_PER_STEP // widest), blocks))
    for (some, _), totals in zip(tasks, in_order(count, tasks, matrix.threads), strict=True):
        errors[some] += totals
    return errors / matrix.rows if matrix.equal_rows else errors


def _wrong_rows(
    positions: Iterator[np.ndarray],
    candidates: int,
    sizes: np.ndarray,
    tie_streams: np.ndarray,
    rows: np.ndarray,
) -> Iterator[np.ndarray]:
    """Count ballots, and at each of the sizes yield [run, row]: whether the vote is wrong."""
    counts = np.zeros((candidates, len(tie_streams), len(rows)), np.min_scalar_type(sizes.max()))
    stops = set(sizes.tolist())
    for size, ballots in enumerate(positions, start=1):
        for candidate, tally in enumerate(counts):
            tally += (ballots == candidate).view(np.uint8)
        if size not in stops:
            continue
        rival = counts[1:].max(axis=0)
        wrong = rival > counts[0]
        if len(tied := np.flatnonzero(rival == counts[0])):
            run, row = np.divmod(tied, len(rows))
            leaders = (counts[:, run, row] == rival[run, row]).sum(axis=0, dtype=np.uint64)
            occasion = (rows[row].astype(np.uint64) << np.uint64(32)) + np.uint64(size)
            wrong[run, row] = random_below(tie_streams[run], occasion, leaders) != 0
        yield wrong
