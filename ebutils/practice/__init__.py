"""Part III: what to use on your own data.

Counts
    `decisions` and `fitting` hold the public functions. The `units` are fitted by
    `gamma`, or by `npmle` with the peaks that `gradient` finds.
Groups
    `distribution`.
"""
