"""scikit-learn's metadata routing for `eval_set`.

A Pipeline with `transform_input` transforms every member of a tuple, and would fail on y. So the
pairs are routed in two parts: their tables as `eval_set`, and their targets as `eval_y`.
"""

from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from tritonboost.eval_sets import list_pairs


class SplittingRequest(MetadataRequest):
    """An estimator's request for metadata, which hands `eval_set` on in those two parts."""

    @classmethod
    def like(cls, request: MetadataRequest) -> "SplittingRequest":
        """Copy a `MetadataRequest` into this class."""
        result = cls(request.owner)
        result.__dict__.update(vars(request))
        return result

    def __sklearn_clone__(self) -> "SplittingRequest":
        return self.like(super().__sklearn_clone__())

    def _route_params(self, **arguments: Any) -> Any:
        routed = super()._route_params(**arguments)
        # A subclass's own `fit` may not know `eval_y`.
        if "eval_y" in self.fit.requests and "eval_y" not in routed and "eval_set" in routed:
            pairs = list_pairs(routed["eval_set"])
            routed["eval_set"] = tuple(X for X, _ in pairs)
            routed["eval_y"] = tuple(y for _, y in pairs)
        return routed
