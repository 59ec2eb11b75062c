"""SHAP interaction values, from the paths and the quadrature of `prediction.shap`.

On a path, two players' Shapley interaction index is

    leaf * (o1 - z1) (o2 - z2) * the integral of the other players' product of z (1 - t) + o t.

So the product over all players is made once, and each player has a *ratio* that takes its own
factor out and puts o - z in: (1 - z) / (z (1 - t) + t) if the row passes, and else -1 / (1 - t).
"""

OPS = ["add_shap_interactions", "mix_sums"]
COMPILED = ["add_shap_interactions", "mix_sums"]
