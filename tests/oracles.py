"""Slow, obvious parsers, kept to check the fast one. `scores[end, length, unit]` throughout."""

import math

from stream_svp.parsing.grammar import START, Role


def all_parses(grammar, scores):
    """Yield every parse as (score, [(rule, start, end), ...])."""
    steps = len(scores) - 1

    def extend(state, position, score, path):
        for link in (link for link in grammar.links if link.source == state):
            yield from extend(link.target, position, score + link.weight, path)
        for rule in (rule for rule in grammar.rules if rule.source == state):
            for length in range(1, min(rule.longest, steps - position) + 1):
                end = position + length
                total = score + rule.weight + scores[end, length, rule.unit]
                longer = [*path, (rule, position, end)]
                if end == steps:
                    yield total - _end_cost(grammar, rule, length), longer
                elif length >= rule.shortest:
                    yield from extend(rule.target, end, total, longer)

    for state, score in _beginnings(grammar).items():
        yield from extend(state, 0, score, [])


def batch_parse(grammar, scores):
    """The textbook DP over the whole stream, with one traceback at the end."""
    steps = len(scores) - 1
    best = {(state, 0): (score, []) for state, score in _beginnings(grammar).items()}
    finished = []
    for end in range(1, steps + 1):
        for link in grammar.links:
            score, path = best.get((link.source, end - 1), (-math.inf, []))
            if score + link.weight > best.get((link.target, end - 1), (-math.inf,))[0]:
                best[link.target, end - 1] = (score + link.weight, path)
        for rule in grammar.rules:
            for length in range(1, min(rule.longest, end) + 1):
                if (rule.source, end - length) not in best:
                    continue
                score, path = best[rule.source, end - length]
                total = score + rule.weight + scores[end, length, rule.unit]
                known = best.get((rule.target, end), (-math.inf,))[0]
                if end == steps:
                    total -= _end_cost(grammar, rule, length)
                    finished.append((total, [*path, (rule, end - length, end)]))
                elif length >= rule.shortest and total > known:
                    best[rule.target, end] = (total, [*path, (rule, end - length, end)])
    return max(finished, key=lambda parse: parse[0])


def algorithm_1(grammar, s):
    """The Testing part of the paper's Algorithm 1, line by line."""
    frames = len(s) - 1
    pi, m, back = {(START, 0): 0.0}, {(START, 0): 0}, {}
    for j in range(1, frames + 1):
        for rule in grammar.rules:
            for k in range(rule.shortest, min(rule.longest, j) + 1):
                x, y = (rule.target, j), (rule.source, j - k)
                if y in pi:
                    mean = (m[y] * pi[y] + s[j, k, rule.unit]) / (m[y] + 1)  # Eq. 6
                    if mean > pi.get(x, -math.inf):
                        pi[x], m[x], back[x] = mean, m[y] + 1, (rule, j - k)
    state, j = max(((x, frames) for x in grammar.accepting), key=lambda x: pi.get(x, -math.inf))
    path = []
    while j > 0:
        rule, start = back[state, j]
        path.insert(0, (rule, start, j))
        state, j = rule.source, start
    return path


def merged(path):
    """(unit, start, end) for each unit with its repeats."""
    runs = []
    for rule, start, end in path:
        if runs and rule.role is Role.REPEATS:
            start = runs.pop()[1]
        runs.append((rule.unit, start, end))
    return runs


def _beginnings(grammar):
    cut = (state for state in range(len(grammar.states)) if state not in grammar.accepting)
    return {START: 0.0} | dict.fromkeys(cut, -grammar.cut_cost)


def _end_cost(grammar, rule, length):
    return 0 if rule.target in grammar.accepting and length >= rule.shortest else grammar.cut_cost
