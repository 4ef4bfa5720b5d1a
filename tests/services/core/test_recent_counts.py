from unittest.mock import Mock

from cachetools import TLRUCache

from annotation.services.core import recent_counts


def test_only_a_large_count_is_used_again_and_the_larger_the_longer(monkeypatch):
    clock = Mock(return_value=0)
    monkeypatch.setattr(recent_counts, "_recent", TLRUCache(9, recent_counts._recent.ttu, clock))

    def counts(*now):
        return [recent_counts.of(key, Mock(return_value=rows), int) for key, rows in enumerate(now)]

    counts(100, 50_000, 1_000_000)
    assert counts(1, 1, 1) == [1, 50_000, 1_000_000]
    clock.return_value = 6
    assert counts(2, 2, 2) == [2, 2, 1_000_000]
    clock.return_value = 101
    assert counts(3, 3, 3) == [3, 3, 3]
