"""The section on the seven workloads, beside both peers."""

from pathlib import Path

from matplotlib.axes import Axes

from bench.report.markup import NAMES, Results, losses, machine, peak, race, runs, speedup, table
from bench.report.plotting import COLOURS, label_plainly, panels, save
from bench.results import read_results
from bench.workloads import WORKLOADS


def _plot_speedups(by_peer: dict[str, Results], path: Path) -> None:
    figure, both = panels(1, 2, (9.5, 4.2))
    for axes, (peer, results) in zip(both, by_peer.items(), strict=True):
        for offset, measure, label in (
            (-0.2, "round_ms", "a round"),
            (0.2, "fit_seconds", "whole fit"),
        ):
            speedups = [speedup(results["workloads"][name], measure) for name in WORKLOADS]
            places = [index + offset for index in range(len(WORKLOADS))]
            bars = axes.barh(places, speedups, 0.38, label=label if axes is both[0] else None)
            axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(title=f"Times faster than {peer}", xscale="log", xlim=(1, 700))
        label_plainly(axes.xaxis)
        axes.set_yticks(range(len(WORKLOADS)), list(WORKLOADS))
        axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    save(figure, path)


def _draw_curve(axes: Axes, measured: Results, n_rounds: int, library: str) -> None:
    points = {int(stop): loss for stop, loss in measured["curve"].items()}
    points[n_rounds] = measured["test_loss"]
    fit, step = measured["fit_seconds"]["median"], measured["round_ms"]["median"] / 1000
    seconds = [fit - (n_rounds - stop) * step for stop in points]
    axes.plot(seconds, list(points.values()), ".-", color=COLOURS[library], label=library)


def _plot_curves(by_peer: dict[str, Results], path: Path) -> None:
    """A panel holds the fits of one process."""
    figure, grid = panels(4, 4, (11, 9.5))
    for half, (peer, results) in zip((grid[:8], grid[8:]), by_peer.items(), strict=True):
        for axes, name in zip(half, WORKLOADS, strict=False):
            case = results["workloads"][name]
            _draw_curve(axes, case["ours"], results["rounds"], "TritonBoost")
            _draw_curve(axes, case["peer"], results["rounds"], peer)
            axes.set(title=name, xscale="log")
            label_plainly(axes.xaxis)
        half[-1].legend(*half[0].get_legend_handles_labels(), loc="center", frameon=False)
        half[-1].axis("off")
    figure.supxlabel("Seconds from the start of the fit")
    figure.supylabel("Test loss")
    save(figure, path)


def _races(cases: Results, peer: str, side: str = "ours") -> str:
    return table(
        ["Workload", "Round, ms", peer, "Times faster", "Fit, s", peer, "Times faster",
         "Test loss", peer, "Difference"],
        (
            [name, *race(own, "round_ms"), *race(own, "fit_seconds"), *losses(own)]
            for name, case in cases.items()
            for own in [case | {"ours": case[side]}]
        ),
    )  # fmt: skip


def speed_section(xgboost: Results, folder: Path) -> str:
    """The Markdown on the workloads, from the results beside XGBoost and speed_catboost.json.

    It also draws speed.png and curves.png in `folder`.
    """
    catboost = read_results(folder, "speed_catboost")
    by_peer = {NAMES[each["peer"]]: each for each in (xgboost, catboost)}
    _plot_speedups(by_peer, folder / "speed.png")
    _plot_curves(by_peer, folder / "curves.png")
    shapes = table(
        ["Workload", "Table", "Task", "Depth", "Our peak memory, GB"],
        (
            [name, f"{spec.rows:,} x {spec.features:,}", spec.task, spec.depth,
             peak(xgboost["workloads"][name]["ours"])]
            for name, spec in WORKLOADS.items()
        ),
    )  # fmt: skip
    return f"""## Training speed

![Speed-ups over XGBoost and CatBoost](speed.png)

{shapes}

The workloads are synthetic tables in the shapes of public data sets. Eight of categorical's columns
are categories, of up to 100,000 values. Every library trains from host arrays: 500 rounds, rate
0.1, 256 bins, lambda 1, no sampling. A round's time is the slope between fits of 10 and 500 rounds,
after a fit to warm up. The loss is RMSE, log loss or 1 - NDCG@10, so a positive difference is
against us. Peak memory is what torch reserved during our fits. It includes tuning and up to 0.3 GB
left from drawing the tables, but not the CUDA context.

On categorical, compare whole fits: we choose the combinations once, before the rounds.

### Beside XGBoost

{_races(xgboost["workloads"], "XGBoost")}

`python -m bench speed`. {machine(xgboost)} {runs(xgboost["workloads"])}

XGBoost gets its fastest route, a `QuantileDMatrix` built on the GPU, and its own splits on
categories. In ranking, `lambdamart` meets `rank:ndcg`.

### Beside CatBoost

Our depth-wise trees, which end with a higher loss than CatBoost's on wide and small:

{_races(catboost["workloads"], "CatBoost")}

Our symmetric trees, which have the shape of CatBoost's:

{_races(catboost["workloads"], "CatBoost", "symmetric")}

`python -m bench speed --peer catboost`. {machine(catboost)} {runs(catboost["workloads"])}

CatBoost has plain boosting, no bootstrap, 254 borders and one Newton step, and warms up on 20,000
rows. Ranking is under QueryRMSE on both sides, and then under QuerySoftMax.

### Loss against time

![Test loss against time](curves.png)

The same fits after 25, 100, 250 and 500 rounds. The losses are measured. The times before the last
are counted back from it at the mean time of a round."""
