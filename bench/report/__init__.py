"""Write `reports/README.md` and its plots from the JSON files in `reports/results`."""

from contextlib import suppress
from pathlib import Path

from bench.report import (
    cpu,
    histograms,
    kernels,
    methods,
    plain_functions,
    presets,
    quality,
    serving,
    speed,
    summary,
    tasks,
    training,
)
from bench.results import read_results

_METHOD = """`python -m bench report` writes this page from `results/`. Both sides of every ratio of
times ran on one machine, one after the other, with nothing else running. A time is the median of
its runs, with half their range if there were several."""

# By results file, the function from its contents and the report's folder to a section's Markdown.
SECTIONS = {
    "presets": presets.presets_section,
    "speed_xgboost": speed.speed_section,
    "cpu": cpu.cpu_section,
    "cpu_many_threads": cpu.many_threads_section,
    "search_cuda": training.search_section,
    "search_cpu": training.search_section,
    "options": training.options_section,
    "exact": methods.exact_section,
    "sparse_cuda": tasks.sparse_section,
    "batches_cuda": tasks.batches_section,
    "vector_leaves_cuda": tasks.vector_leaves_section,
    "survival_cuda": tasks.survival_section,
    "xgboost_module_cuda": tasks.xgboost_module_section,
    "quality": quality.quality_section,
    "real_tables": training.real_tables_section,
    "serving_cpu": serving.serving_section,
    "serving_cuda": serving.serving_section,
    "interactions_cuda": serving.interactions_section,
    "scaling": training.scaling_section,
    "memory": training.memory_section,
    "refit": training.refit_section,
    "startup": training.startup_section,
    "profile": kernels.profile_section,
    "ops": kernels.ops_section,
    "plain_functions": plain_functions.plain_functions_section,
    "histograms": histograms.histograms_section,
    "query_kernels": methods.query_kernels_section,
    "traffic": methods.traffic_section,
}


def run(folder: Path) -> None:
    """Write README.md and the plots into `folder`, with a section for each file in its results/."""
    parts = [
        section(read_results(folder, name), folder)
        for name, section in SECTIONS.items()
        if (folder / "results" / f"{name}.json").exists()
    ]
    head = ["# Benchmarks"]
    with suppress(FileNotFoundError):  # a report of only some benchmarks has no summary
        head.append(summary.summary_section(folder))
    text = "\n\n".join([*head, _METHOD, *parts])
    (folder / "README.md").write_text(text + "\n", encoding="utf-8")
