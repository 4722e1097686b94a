from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from bagmc.pipeline.blocks import Block, cover

sizes = st.tuples(st.integers(1, 4), st.integers(1, 7), st.integers(1, 9))
limits = st.integers(1, 60)


def members(blocks):
    return [member for block in blocks for member in product(*block)]


@given(st.lists(st.tuples(sizes, limits, limits), min_size=1, max_size=4))
def test_a_pool_that_grows_and_shrinks_trains_each_member_once(history):
    trained = []
    for size, most_fits, most_per_split in history:
        pool = Block(*map(range, size))
        blocks = cover(pool, trained, most_fits, most_per_split)
        new = [block for block in blocks if block not in trained]

        assert set(members([pool])) <= set(members(blocks))
        assert sorted(members(new)) == sorted(set(members([pool])) - set(members(trained)))
        for block in new:
            assert block.size <= most_fits
            assert len(block.repetitions) * len(block.positions) <= most_per_split
            assert Block.named(block.name) == block
        trained += new
