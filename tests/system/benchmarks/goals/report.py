"""A figure is the median of its rounds, with the least and the most. A ratio is taken within each round."""

import statistics

from tests.system.benchmarks.goals.contenders import Peer


def told(rounds):
    median, least, most = (_digits(each(rounds)) for each in (statistics.median, min, max))
    return f"{median} ({least} to {most})" if len(rounds) > 1 else median


def ratios(ours, theirs):
    return [mine / other for mine, other in zip(ours, theirs, strict=True)]


def show(title, figures):
    print(f"\n{title}")
    peer = figures.get(Peer.name)
    for name, rounds in figures.items():
        against = ""
        if peer and name != Peer.name:
            is_small = statistics.median(ratios(rounds, peer)) < 0.5
            against = f"1/{told(ratios(peer, rounds))} of the peer" if is_small else f"{told(ratios(rounds, peer))} x"
        print(f"  {name:<22}{told(rounds):<30}{against}".rstrip(), flush=True)


def _digits(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.1f}" if number >= 10 else f"{number:.2f}"
