from itertools import count

import pytest

from pysnid.batch import ahead_of
from pysnid.errors import UserError


def test_items_made_ahead_come_in_order_and_so_does_an_error():
    def failing():
        yield from range(40)
        raise UserError("cut short")

    seen = []
    with pytest.raises(UserError, match="cut short"), ahead_of(failing()) as items:
        seen.extend(items)
    assert seen == [*range(40)]


def test_only_a_few_are_made_ahead_and_none_after_the_block():
    numbers = count()
    with ahead_of(numbers, lead=4) as items:
        assert next(items) == 0
    assert next(numbers) <= 5
