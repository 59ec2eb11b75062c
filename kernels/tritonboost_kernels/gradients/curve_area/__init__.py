"""The area under a ROC or a precision-recall curve."""

OPS = ["sum_curve_areas"]
COMPILED = OPS
