"""Part I: deciding from a count whether a rate is above a threshold (Liang).

The model
    `families`, `priors` and `model`. Averages over the prior are in `conjugate`
    (closed forms) and `mixing` (sums and quadrature), on top of `logpmf`.
The rules
    `frequencies` tabulates the counts, `rules` decides, and `risk` prices a decision.
The exact regret
    `exact` holds the public functions. Liang's rule goes through `cutoffs`, `tilting`
    and `fourier`, and the other two through `pointwise`. `rates` has the exponents.
The simulated regret
    `simulation`, with frequency tables drawn by `tables`.
"""
