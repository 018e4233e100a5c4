"""Part II: estimating a distribution under a Dirichlet process (Zehnwirth).

The process
    `process`, with its `bases`.
The estimators
    `zehnwirth` and `credibility` share one `anova`; `groups` reads a reader's data.
The simulated regret
    `simulation`.
"""
