"""`tritonboost evaluate`."""

from argparse import Namespace

from tritonboost.cli import targets
from tritonboost.cli.arguments import UsageError
from tritonboost.cli.class_flags import find_class
from tritonboost.cli.column import Column
from tritonboost.cli.features import read_model_features
from tritonboost.cli.files import load_model
from tritonboost.cli.parameter_flags import given_parameters, spell_flag
from tritonboost.cli.training_sets import open_labelled
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.model.model import Model
from tritonboost.objectives.metrics import check_metric_names
from tritonboost.objectives.ranking_metrics import RANKING_METRICS
from tritonboost.objectives.survival_losses import SURVIVAL
from tritonboost.objectives.task import RANKING
from tritonboost.training.scoring import score_model

# Settings that a model file does not hold, and that no default could stand in for.
_NEEDED_BY = {"quantile": "quantile_alpha", "mphe": "huber_slope"}


def run(arguments: Namespace) -> None:
    """Print a saved model's scores on a file that has targets."""
    model, parameters = load_model(arguments.model), given_parameters(arguments)
    file, places = open_labelled(arguments.data, arguments, model._ensemble.columns)
    if levels := model._ensemble.quantile_levels:
        parameters.setdefault("quantile_alpha", list(levels))
    names = parameters.get("eval_metric") or _choose_metrics(model, "qid" in places)
    for name in check_metric_names(names):
        if name in _NEEDED_BY and _NEEDED_BY[name] not in parameters:
            raise UsageError(f"{name} needs {spell_flag(_NEEDED_BY[name])}, as it was in training.")
        if name.partition("@")[0] in RANKING_METRICS and "qid" not in places:
            raise UsageError(f"{name} needs the queries of {file.path}: --qid, or SVMlight's qid:.")

    columns = {role: Column(file, place) for role, place in places.items()}
    if model.classes is None:
        y = targets.read_targets(columns["target"])
    else:
        y = targets.read_known_classes(columns["target"], model.classes)
    pos_label = arguments.pos_label
    if pos_label is not None and model.classes is not None:
        pos_label = find_class(pos_label, model.classes.tolist(), "--pos-label")
    rows = RawSet(
        read_model_features(file, model, places.values()),
        y,
        targets.read_weights(columns["weight"]) if "weight" in places else None,
        queries=RawQueries(targets.read_ids(columns["qid"])) if "qid" in places else None,
    )
    raw = model.predict(rows.X, output="raw", device=arguments.device, n_jobs=arguments.n_jobs)
    settings = parameters | {"pos_label": pos_label}
    for name, score in score_model(model, raw, rows, str(file.path), names, settings).items():
        print(f"{name}: {score:.6g}")


def _choose_metrics(model: Model, has_queries: bool) -> list[str]:
    if model.objective in SURVIVAL:
        return [SURVIVAL[model.objective].metric, "concordance"]
    if model.objective in RANKING or (has_queries and model.classes is None):
        return ["ndcg@10"]
    if model.classes is not None:
        return ["mlogloss", "merror"] if model.n_outputs > 1 else ["logloss", "error"]
    return ["quantile"] if model._ensemble.quantile_levels else ["rmse", "mae", "r2"]
