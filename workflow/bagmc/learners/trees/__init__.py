"""bagmc's CART builder, compiled by Numba. Python enters it through `trainer.py`.

A worked example. This is a table, and how often one member's bootstrap drew each row:

    row       0    1    2    3    4    5
    age      30   52   41   41   67   45
    smoker    1    1    0    0    0    0
    class     a    b    b    a    b    a
    weight    1    1    1    2    1    0

1. Each column is sorted into a *list*, once for the whole pool (`table.py`). The list runs towards
   the commoner of the column's two extremes, its *base*, and leaves out the rows at the base. Equal
   values share a *rank*.

                age: base 67            smoker: base 0
       row      0   2   3   5   1       0   1
       rank     1   2   2   3   4       1   1

2. A member copies the entries of the rows that it drew, with their weights (`sampling.py`). A
   node's part of a list is its *span*. A *cut* may lie wherever the rank changes, and at the end.
   `list_search.py` walks along each span and finds the best cut, here age <= 46.5. The rows before
   it are its *near* side. The others, and those at the base, are its *far* side.

       row      0   2   3 | 1           0   1
       class    a   b   a | b           a   b
       weight   1   1   2 | 1           1   1

3. Each span is divided between the children, and stays sorted (`partition.py`). The larger child
   comes first. Row 4 is at both bases, so it is in no span of the smaller child, which holds it.

       larger   0   2   3               0
       smaller              1               1

Small nodes are searched faster on a *grid* (`grid.py`), which then serves their whole subtree. It
has a *line* for each of the node's rows, and ranks that count down from 0 at the base. The root's:

       line   row   class    age  smoker   ... up to 16 columns to a block
         0     0      a       -3    -1
         1     3      a       -2     0
         2     1      b       -1    -1
         3     2      b       -2     0
         4     4      b        0     0

The same cut is now "rank < -1". `grid_search.py` weighs the classes on each side of a cut in all
the columns of a block at once, by SIMD. Splitting reorders only the node's list of lines.

The kernels often add a truth value to an index where an `if` would be plainer. The CPU cannot
predict such a branch, and would lose more time on it than the rest of the loop takes.
"""
