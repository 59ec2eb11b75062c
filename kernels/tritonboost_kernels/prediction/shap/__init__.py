"""Path-dependent TreeSHAP, one path from a root to a leaf at a time.

On a path, each *player* (a feature, however often it is tested) keeps a share z of the cover, and
a row either passes all of its tests (o = 1) or not (o = 0). A player's Shapley value is then

    leaf * (o - z) * the integral from 0 to 1 of the other players' product of z (1 - t) + o t.

The integrand is a polynomial, so Gauss-Legendre quadrature is exact: four points for eight players.
"""

OPS = ["add_shap_values"]
COMPILED = ["add_shap_values"]
