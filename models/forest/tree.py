"""One decision tree: how it grows, and how it votes."""

from typing import NamedTuple

import numba
import numpy as np

from ..options import ForestOptions
from .bank import Samples
from .integrals import respond

# A node compares its candidates on this many of its samples. More would seldom change its choice.
_JUDGES = 256
_BINS = 16
_LEAST_GAIN = 1e-6


class Tree(NamedTuple):
    tests: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """Each node's child for a response below its threshold. The other is next. A leaf has 0."""
    entries: np.ndarray
    """Where each node's part of `labels` and `shares` starts. Only leaves have any."""
    labels: np.ndarray
    shares: np.ndarray

    def vote(self, sums: np.ndarray, spots: np.ndarray, votes: np.ndarray, out: np.ndarray) -> None:
        """Add to (spots, classes) the votes of the leaf that each spot reaches."""
        leaves = _descend(self.tests, self.thresholds, self.children, sums, spots)
        _add_votes(leaves, self.entries, self.labels, votes, out)


def grow(
    samples: Samples, pool: np.ndarray, options: ForestOptions, rng: np.random.Generator
) -> Tree:
    limits = options.tree_depth, options.node_tests, options.leaf_samples
    chosen, thresholds, children = _grow(*samples, pool, limits, rng)
    tests = pool[chosen]
    leaves = _descend(tests, thresholds, children, samples.sums, samples.spots)
    classes = int(samples.labels.max()) + 1
    pairs, counts = np.unique(leaves * classes + samples.labels, return_counts=True)
    nodes, labels = np.divmod(pairs, classes)
    entries = np.searchsorted(nodes, np.arange(len(tests) + 1)).astype(np.int32)
    shares = (counts / np.bincount(leaves)[nodes]).astype(np.float32)
    return Tree(tests, thresholds, children, entries, labels.astype(np.int32), shares)


@numba.njit(cache=True, nogil=True)
def _grow(
    sums: np.ndarray,
    spots: np.ndarray,
    labels: np.ndarray,
    pool: np.ndarray,
    limits: tuple[int, int, int],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's place in the pool, threshold and first child."""
    deepest, candidates, smallest_leaf = limits
    most_nodes = 2 * len(labels)
    chosen, children = np.zeros(most_nodes, np.int32), np.zeros(most_nodes, np.int32)
    thresholds = np.zeros(most_nodes, np.float32)
    order, responses = np.arange(len(labels)), np.empty(len(labels), np.float32)
    spare, counts = np.empty_like(order), np.empty((labels.max() + 1, _BINS), np.int32)
    n_log_n = np.array([n * np.log(max(n, 1)) for n in range(_JUDGES + 1)])
    pending, nodes = [(0, 0, len(labels), 0)], 1
    while pending:
        node, start, stop, depth = pending.pop()
        if depth == deepest or stop - start < 2 * smallest_leaf:
            continue
        members = order[start:stop]
        judges, kinds, present = _judges(members, labels, len(counts))
        if present == 1:
            continue
        fewest = -(-smallest_leaf * len(judges) // len(members))
        best = _LEAST_GAIN
        for _ in range(candidates):
            candidate = int(rng.random() * len(pool))
            respond(sums, pool[candidate], spots, judges, responses)
            gain, threshold = best_threshold(responses, kinds, counts[:present], n_log_n, fewest)
            if gain > best:
                best, chosen[node], thresholds[node] = gain, candidate, threshold
        if best == _LEAST_GAIN:
            continue
        respond(sums, pool[chosen[node]], spots, members, responses)
        middle = start + _partition(members, responses, thresholds[node], spare)
        if min(middle - start, stop - middle) >= smallest_leaf:
            children[node] = nodes
            pending.append((nodes + 1, middle, stop, depth + 1))
            pending.append((nodes, start, middle, depth + 1))
            nodes += 2
    return chosen[:nodes], thresholds[:nodes].copy(), children[:nodes].copy()


@numba.njit(cache=True, nogil=True)
def _judges(
    members: np.ndarray, labels: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Evenly spaced members; their labels, renumbered from 0; and how many labels that makes."""
    count = min(len(members), _JUDGES)
    judges, kinds = np.empty(count, np.int64), np.empty(count, np.uint32)
    numbers, present = np.full(classes, -1), 0
    for at in range(count):
        judges[at] = members[at * len(members) // count]
        label = labels[judges[at]]
        if numbers[label] < 0:
            numbers[label], present = present, present + 1
        kinds[at] = numbers[label]
    return judges, kinds, present


@numba.njit(cache=True, nogil=True, error_model="numpy")
def best_threshold(
    responses: np.ndarray, labels: np.ndarray, counts: np.ndarray, n_log_n: np.ndarray, fewest: int
) -> tuple[float, float]:
    """The highest information gain, in nats over all the samples, and the threshold that has it.

    Thresholds are evenly spaced over the responses, and leave at least `fewest` on either side.
    """
    total, low, high = len(labels), responses[0], responses[0]
    for at in range(total):
        low, high = min(low, responses[at]), max(high, responses[at])
    if high == low:
        return 0.0, 0.0
    counts[:] = 0
    scale = _BINS / (high - low)
    for at in range(total):
        counts[labels[at], np.uint32(min((responses[at] - low) * scale, _BINS - 1))] += 1
    for label in range(len(counts)):
        for edge in range(1, _BINS):
            counts[label, edge] += counts[label, edge - 1]
    best, first, last = 0.0, 0, 0
    for edge in range(_BINS - 1):
        gain, below = n_log_n[total], 0
        for label in range(len(counts)):
            own, whole = np.uint32(counts[label, edge]), np.uint32(counts[label, _BINS - 1])
            gain += n_log_n[own] + n_log_n[np.uint32(whole - own)] - n_log_n[whole]
            below += int(own)
        gain -= n_log_n[below] + n_log_n[total - below]
        if gain >= best and min(below, total - below) >= fewest:
            first = edge if gain > best or last != edge - 1 else first
            best, last = gain, edge
    # Where a run of thresholds does equally well, the middle one leaves the widest margin.
    return best, low + ((first + last) / 2 + 1) / scale


@numba.njit(cache=True, nogil=True)
def _partition(
    members: np.ndarray, responses: np.ndarray, threshold: float, spare: np.ndarray
) -> int:
    """Move the members below the threshold to the front, in order, and count them."""
    below = 0
    for at in range(len(members)):
        members[np.uint64(below)] = spare[np.uint64(at - below)] = members[at]
        below += responses[at] < threshold
    for at in range(len(members) - below):
        members[np.uint64(below + at)] = spare[at]
    return below


@numba.njit(cache=True, nogil=True)
def _descend(
    tests: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    sums: np.ndarray,
    spots: np.ndarray,
) -> np.ndarray:
    """Each spot's leaf. Spots go down together, so that a test reads one plane in one sweep."""
    order, responses = np.arange(len(spots)), np.empty(len(spots), np.float32)
    spare, leaves = np.empty_like(order), np.empty_like(order)
    pending = [(np.int64(0), 0, len(spots))]
    while pending:
        node, start, stop = pending.pop()
        members, child = order[start:stop], children[node]
        if not child:
            for member in members:
                leaves[member] = node
            continue
        respond(sums, tests[node], spots, members, responses)
        middle = start + _partition(members, responses, thresholds[node], spare)
        if middle < stop:
            pending.append((child + 1, middle, stop))
        if start < middle:
            pending.append((np.int64(child), start, middle))
    return leaves


@numba.njit(cache=True, nogil=True)
def _add_votes(
    leaves: np.ndarray, entries: np.ndarray, labels: np.ndarray, votes: np.ndarray, out: np.ndarray
) -> None:
    for spot, leaf in enumerate(leaves):
        for entry in range(entries[leaf], entries[leaf + 1]):
            out[spot, labels[entry]] += votes[entry]
