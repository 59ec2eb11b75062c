"""The ordered statistics that a model of file format 1 was trained on, so that it can be resumed.

Its tables count every training row. From those, the rows would read their own targets, and the
margins that new trees start from would be too good.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.metadata import Metadata
from tritonboost.features.counting import KeyCounter, Pack
from tritonboost.features.derived import Ctr, Key
from tritonboost.features.permutation import draw_permutation
from tritonboost.features.targets import grade_targets, place_terms
from tritonboost.features.units import query_units
from tritonboost_kernels.categorical.ordered_counts.reference import find_spans
from tritonboost_kernels.categorical.records import Counts


def recount(
    statistics: Sequence[Ctr], data: Metadata, seed: int, counter: KeyCounter
) -> dict[Ctr, np.ndarray]:
    """The ordered float32 (rows,) values of each statistic whose table came from these rows."""
    backend, by_key = counter.backend, dict[Key, list[Ctr]]()
    for each in statistics:
        by_key.setdefault(each.source.key, []).append(each)
    if data.classes is None:
        indicators = grade_targets(data, seed)[0]
    else:
        indicators = data.targets == np.arange(len(data.classes))[len(data.classes) == 2 :, None]
    pairs = ((each, np.float32(1)) for each in indicators)
    terms = place_terms(pairs, len(indicators), replace(data, weights=None), backend)
    permutation = draw_permutation(query_units(data, backend), seed, backend)

    def read(pack: Pack) -> Iterator[tuple[Ctr, np.ndarray]]:
        counts, scales = Counts(*map(to_host, pack.counts)), to_host(terms.scales)
        for index, (key, times) in enumerate(zip(pack.keys, to_host(pack.times), strict=True)):
            hits = counts.sums[index, :, 0] / scales[:, :1]
            starts = counts.starts[index, 0, : counts.numbers[index, 0, -1] + 2]
            table = np.vstack([np.diff(starts), np.diff(hits[:, starts])])
            start, _, own, _ = find_spans(counts, index)
            for each in by_key[key]:
                if (channel := each.formula.channel) >= 0 and np.array_equal(
                    table, each.source.counts
                ):
                    values = np.empty(data.n_rows, np.float32)
                    earlier = own - start, hits[channel, own] - hits[channel, start]
                    values[permutation.rows[times]] = each.formula.apply(*earlier)
                    yield each, values

    return dict(counter.map_packs(read, list(by_key), backend.upload_all(permutation), terms))
