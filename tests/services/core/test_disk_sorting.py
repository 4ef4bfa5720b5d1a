import random

from annotation.services.core import disk_sorting


def test_the_order_is_pythons_own():
    chance = random.Random(0)
    letters = "aAZ10 /._éß\uffee写📷"
    rows = [("".join(chance.choices(letters, k=chance.randrange(4))), number) for number in range(3000)]
    chance.shuffle(rows)
    assert list(disk_sorting.in_order(iter(rows))) == sorted(rows)
