"""The screen that opens the report: a line for each kind of work, from the sections' results."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean

from bench.report.markup import NAMES, Results, speedup, table
from bench.results import read_results

Line = tuple[str, str, str, str]  # the work with its link, the peer, the ratio, and where ours ran


def _span(ratios: Iterable[float]) -> str:
    """The least and the greatest ratio, or the one if they round alike."""
    values = list(ratios)
    ends = (f"{each:.0f}" if each >= 20 else f"{each:.1f}" for each in (min(values), max(values)))
    return " to ".join(dict.fromkeys(ends))


def _cores(results: Results) -> str:
    return f"{results['machine']['cpu_cores']} CPU cores"


def _card(results: Results) -> str:
    return results["machine"]["card"] or _cores(results)


def _list_training(folder: Path) -> Iterator[Line]:
    for peer in "xgboost", "catboost":
        results = read_results(folder, f"speed_{peer}")
        numeric = [case for name, case in results["workloads"].items() if name != "categorical"]
        for work, measure in ("A round", "round_ms"), ("A whole fit", "fit_seconds"):
            link = f"[{work} of six numeric tables](#beside-{peer})"
            yield (
                link,
                NAMES[peer],
                _span(speedup(case, measure) for case in numeric),
                _card(results),
            )
    results = read_results(folder, "options")
    span = _span(speedup(case, "round_ms") for case in results["cases"].values())
    yield "[A round under six options](#options-beside-xgboost)", "XGBoost", span, _card(results)
    results = read_results(folder, "exact")
    span = _span(speedup(case, "round_ms") for case in results["beside_peer"].values())
    yield "[A round of exact splits](#exact-splits)", "XGBoost on the CPU", span, _card(results)


def _list_other_work(folder: Path) -> Iterator[Line]:
    results = read_results(folder, "presets")
    sets = [
        {"ours": each["default"], "peer": each["catboost"]} for each in results["sets"].values()
    ]
    mean = _span([geometric_mean(speedup(case, "fit_seconds") for case in sets)])
    mean = "over " * any(case["peer"]["stopped"] for case in sets) + mean
    link = "[A default fit, mean of twelve real tables](#default-fits-of-real-tables)"
    yield link, "CatBoost on the CPU", mean, _card(results)
    results = read_results(folder, "search_cuda")
    span = _span(case["xgboost_s"] / case["search_s"] for case in results["tables"].values())
    yield "[A search of 320 fits](#a-search-on-a-gpu)", "XGBoost", span, _card(results)
    results = read_results(folder, "serving_cuda")
    warm = (case for name, case in results["cases"].items() if "first call" not in name)
    span = _span(speedup(case, "ms") for case in warm)
    yield "[Predictions and SHAP values](#serving-on-the-gpu)", "XGBoost", span, _card(results)
    results = read_results(folder, "plain_functions")
    raced = (each for each in results["functions"].values() if "torch_us" in each)
    span = _span(each["torch_us"]["median"] / each["us"]["median"] for each in raced)
    yield "[A kernel called alone](#plain-functions)", "PyTorch", span, _card(results)


def _list_cpu_work(folder: Path) -> Iterator[Line]:
    for name, link in [
        ("cpu", "[A fit on few threads](#training-on-a-cpu)"),
        ("cpu_many_threads", "[A fit on many threads](#with-many-threads)"),
    ]:
        results = read_results(folder, name)
        cases = (
            {"ours": each["tritonboost"], "peer": each["xgboost"]} for each in results["speed"]
        )
        yield (
            link,
            "XGBoost",
            _span(speedup(case, "fit_seconds") for case in cases),
            _cores(results),
        )


def summary_section(folder: Path) -> str:
    """The Markdown of the summary. It needs the results of all the sections that it links to."""
    lines = *_list_training(folder), *_list_other_work(folder), *_list_cpu_work(folder)
    rows = ([work, where, peer, f"**{ratio}**"] for work, peer, ratio, where in lines)
    start = read_results(folder, "startup")
    cold, later = start["empty_caches"]["seconds"], start["later_process_seconds"]["median"]
    return f"""{table(["Work", "Ours runs on", "Peer", "Times faster"], rows)}

The peer runs where we do, unless the line says otherwise. These are warm times: a machine's
[first fit](#start-up) takes {cold:.1f} s, and a later process's {later:.1f} s. The sections give
other one-off costs, and the test losses."""
