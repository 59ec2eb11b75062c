"""The accelerated failure time loss: log(time) is the margin plus `scale` times some noise.

A row's bounds become z = (log(bound) - margin) / scale. Its likelihood is the noise's density f at
an exact time, and else the *mass* between its bounds. With the *score* s = -f' / f, in units of z:

    exact:     gradient = -s            hessian = s'
    censored:  gradient = [f] / mass    hessian = gradient**2 + [s f] / mass

where [.] is the value at the upper bound less that at the lower one. All is in float64.
"""

OPS = ["take_logs", "derive_aft", "sum_aft_losses"]
COMPILED = ["take_logs", "derive_aft", "sum_aft_losses"]
