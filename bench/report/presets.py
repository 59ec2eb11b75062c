"""The section on loss against time."""

from pathlib import Path
from statistics import geometric_mean

from bench.report.default_fits import default_fits_section
from bench.report.markup import NAMES, Results, machine, table, with_spread
from bench.report.plotting import COLOURS, label_plainly, panels, save

_LABELS = {"default": "TritonBoost", "best": 'TritonBoost, preset="best"'} | NAMES


def _ratios(sets: Results, contender: str) -> list[float]:
    """On each table, the contender's loss over that of the best peer."""
    return [
        case[contender]["test_loss"] / min(case[each]["test_loss"] for each in NAMES.keys() & case)
        for case in sets.values()
    ]


def _seconds(sets: Results, contender: str) -> list[float]:
    return [case[contender]["fit_seconds"]["median"] for case in sets.values()]


def _plot(sets: Results, contenders: list[str], path: Path) -> None:
    figure, [axes] = panels(1, 1, (8, 4.6))
    for each in contenders:
        colour, marker = COLOURS[_LABELS[each].split(",")[0]], "*" if each == "best" else "o"
        seconds, ratios = _seconds(sets, each), _ratios(sets, each)
        axes.scatter(
            seconds, [100 * (own - 1) for own in ratios], 14, colour, marker=marker, alpha=0.3
        )
        is_cut = any(case[each].get("stopped") for case in sets.values())
        label = _LABELS[each] + " (often stopped)" * is_cut
        mean = geometric_mean(seconds), 100 * (geometric_mean(ratios) - 1)
        axes.scatter(*mean, 160, colour, marker=marker, edgecolors="black", label=label, zorder=3)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Seconds for a fit", ylabel="Test loss beside the best peer's, %")
    axes.set_title("Small marks are tables, and large ones their geometric mean")
    label_plainly(axes.xaxis)
    figure.legend(loc="outside lower center", ncols=5, fontsize=9, frameon=False, columnspacing=0.8)
    save(figure, path)


def presets_section(results: Results, folder: Path) -> str:
    """The Markdown on both presets beside the peers. It also draws its plots in `folder`."""
    sets = dict(sorted(results["sets"].items()))
    contenders = [each for each in _LABELS if all(each in case for case in sets.values())]
    _plot(sets, contenders, folder / "presets.png")
    columns = [
        [
            f"{ratio - 1:+.1%} in {'over ' * own.get('stopped', False)}"
            f"{with_spread(own['fit_seconds'])} s"
            for ratio, own in zip(
                _ratios(sets, each), (case[each] for case in sets.values()), strict=True
            )
        ]
        + [
            f"**{geometric_mean(_ratios(sets, each)) - 1:+.1%}** in "
            f"{geometric_mean(_seconds(sets, each)):#.3g} s"
        ]
        for each in contenders
    ]
    figures = table(
        ["Set", *map(_LABELS.__getitem__, contenders)],
        zip([*sets, "Geometric mean"], *columns, strict=True),
    )
    units = {"n_nodes": 1e-3, "predict_seconds_a_row": 1e6}
    sizes = table(
        ["Preset", "Nodes, thousands", "Prediction on one CPU core, µs a row"],
        [
            [each, *(
                f"{geometric_mean(case[each][key] for case in sets.values()) * unit:,.1f}"
                for key, unit in units.items()
            )]
            for each in ("default", "best")
        ],
    )  # fmt: skip
    before = [default_fits_section(results, folder)] if "catboost" in contenders else []
    own = f"""## Both presets

![Loss against time for both presets, beside the peers' defaults](presets.png)

{figures}

Each loss is beside the lowest of the peers' on that table. The peers run with their defaults, on
all CPU cores. [The members](../docs/best-preset.md) were chosen while looking at these tables. The
best preset's one fit includes whatever earlier fits had not compiled and tuned. A fit that was
stopped counts with its time until then. What the two models cost afterwards, as geometric means:

{sizes}

`python -m bench presets FOLDER`. {machine(results)}"""
    return "\n\n".join([*before, own])
