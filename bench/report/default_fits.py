"""The section on the time of fits with no parameters."""

from pathlib import Path
from statistics import geometric_mean

from bench.report.markup import Results, losses, machine, runs, speedup, table, with_spread
from bench.report.plotting import COLOURS, label_plainly, panels, save


def _loss_ratio(case: Results) -> float | None:
    peer = case["peer"].get("test_loss")
    return peer and case["ours"]["test_loss"] / peer


def _plot(sets: Results, path: Path) -> None:
    figure, (times, changes) = panels(1, 2, (9.5, 4.6))
    for offset, side, library in (-0.2, "ours", "TritonBoost"), (0.2, "peer", "CatBoost"):
        seconds = [case[side]["fit_seconds"]["median"] for case in sets.values()]
        labels = [
            f"{'over ' * case[side].get('stopped', False)}{each:.2g}"
            for case, each in zip(sets.values(), seconds, strict=True)
        ]
        places = [index + offset for index in range(len(sets))]
        where = "on the GPU" if side == "ours" else "on all CPU cores"
        bars = times.barh(places, seconds, 0.38, color=COLOURS[library], label=f"{library} {where}")
        times.bar_label(bars, labels, padding=3, fontsize=8)
    times.set(title="Seconds for a fit with no parameters", xscale="log", xlim=(0.03, 100))
    label_plainly(times.xaxis)
    times.set_yticks(range(len(sets)), list(sets))

    percents = [100 * ((_loss_ratio(case) or float("nan")) - 1) for case in sets.values()]
    bars = changes.barh(range(len(sets)), percents, 0.5, color=COLOURS["TritonBoost"])
    changes.bar_label(bars, fmt="%+.1f", padding=3, fontsize=8)
    changes.axvline(0, color="black", linewidth=0.8)
    changes.set(title="Test loss beside CatBoost's, % (less is better)", yticks=[])
    changes.margins(x=0.15)
    for axes in times, changes:
        axes.set_ylim(len(sets) - 0.4, -0.6)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    save(figure, path)


def _row(name: str, case: Results) -> list[str]:
    over = "over " * case["peer"]["stopped"]
    return [
        name,
        "{:,} x {}".format(*case["shape"]),
        case["n_categorical"],
        case["task"],
        with_spread(case["ours"]["fit_seconds"]),
        over + with_spread(case["peer"]["fit_seconds"]),
        f"{over}**{speedup(case, 'fit_seconds'):.0f}**",
        *(losses(case) if _loss_ratio(case) else [f"{case['ours']['test_loss']:.5g}", "", ""]),
    ]


def default_fits_section(results: Results, folder: Path) -> str:
    """The Markdown on default fits beside CatBoost. It also draws default_fits.png in `folder`."""
    sets = {
        name: case | {"ours": case["default"], "peer": case["catboost"]}
        for name, case in sorted(results["sets"].items())
    }
    _plot(sets, folder / "default_fits.png")
    faster = geometric_mean(speedup(case, "fit_seconds") for case in sets.values())
    over = "over " * any(case["peer"]["stopped"] for case in sets.values())
    loss = geometric_mean(filter(None, map(_loss_ratio, sets.values())))
    figures = table(
        ["Set", "Training table", "Categorical", "Task", "Fit, s", "CatBoost", "Times faster",
         "Test loss", "CatBoost", "Difference"],
        [
            *(_row(name, case) for name, case in sets.items()),
            ["Geometric mean", *[""] * 5, f"{over}**{faster:.0f}**", "", "", f"{loss - 1:+.2%}"],
        ],
    )  # fmt: skip
    return f"""## Default fits of real tables

![Time and loss of default fits beside CatBoost](default_fits.png)

{figures}

`python -m bench presets FOLDER`. {machine(results)} {runs(sets, "fit_seconds")}

Neither side gets a parameter. Each fit is timed whole from a pandas frame, ours once its kernels
are compiled. CatBoost runs where it does by default, on all CPU cores, and gets categories as
integer codes. Where it was stopped, that time counts, and its loss is from a fit to the end. The
loss is RMSE or log loss on 30% of the rows. Our statistics, the search for combinations and
[the rule](../docs/defaults.md) were designed while looking at these sets, so expect somewhat less
on yours.

The sets are public. From the UCI repository: bank marketing (Moro, Rita and Cortez), bike sharing
(Fanaee-T and Gama), coupons (Wang, Rudin and others), a sample of Covertype (Blackard and others),
credit default (Yeh and Lien), online shoppers (Sakar and Kastro), protein structure (Rana), splice
junctions (Towell, Noordewier and Shavlik) and students' dropout (Realinho and others). Besides:
Ames housing (De Cock), electricity (Harries) and a sample of FARS (US National Highway Traffic
Safety Administration)."""
