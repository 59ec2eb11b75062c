"""The trees of a model file as text, JSON, Graphviz's dot or a frame, in XGBoost's layouts."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

# By the names in XGBoost's JSON dump: nodeid, cover, and either leaf or
# split, split_condition, yes, no, missing and gain.
Node = dict[str, Any]


def list_nodes(tree: Mapping[str, Any], names: Sequence[str]) -> list[Node]:
    """The nodes of one of a model file's trees. A split on categories has a list of codes."""
    spans = zip(
        *(tree[f"categories_{each}"] for each in ("nodes", "segments", "sizes")), strict=True
    )
    codes = {node: tree["categories"][start : start + size] for node, start, size in spans}
    nodes: list[Node] = []
    width = int(tree["tree_param"]["size_leaf_vector"])
    for index, sides in enumerate(zip(tree["left_children"], tree["right_children"], strict=True)):
        number, cover = (
            _shorten(tree["split_conditions"][index]),
            _shorten(tree["sum_hessian"][index]),
        )
        if sides[0] < 0:
            vector = tree.get("leaf_weights", [])[sides[1] * width : (sides[1] + 1) * width]
            nodes.append(
                {"nodeid": index, "leaf": list(map(_shorten, vector)) or number, "cover": cover}
            )
            continue
        yes, no = sides[::-1] if index in codes else sides
        nodes.append({
            "nodeid": index, "split": names[tree["split_indices"][index]],
            "split_condition": codes.get(index, number), "yes": yes, "no": no,
            "missing": sides[0 if tree["default_left"][index] else 1],
            "gain": _shorten(tree["loss_changes"][index]), "cover": cover,
        })  # fmt: skip
    return nodes


def dump_text(nodes: Sequence[Node], with_stats: bool) -> str:
    """A line for each node, depth first, with a tab for each level."""
    lines, waiting = [], [(0, 0)]
    while waiting:
        index, depth = waiting.pop()
        node = nodes[index]
        text = _state(node)
        if "leaf" not in node:
            text = f"[{text}] " + ",".join(_list(node, "yes", "no", "missing"))
            waiting += [(child, depth + 1) for child in reversed(_children(node))]
        stats = _list(node, "gain", "cover") if with_stats else []
        lines.append("\t" * depth + ",".join([f"{index}:{text}", *stats]) + "\n")
    return "".join(lines)


def dump_json(nodes: Sequence[Node], with_stats: bool) -> str:
    """Nested objects, each with its `children`."""

    def nest(index: int, depth: int) -> Node:
        node = nodes[index]
        own = {key: node[key] for key in node if with_stats or key not in ("gain", "cover")}
        if "leaf" in node:
            return own
        return own | {"depth": depth, "children": [nest(n, depth + 1) for n in _children(node)]}

    return json.dumps(nest(0, 0))


def dump_dot(nodes: Sequence[Node], with_stats: bool, rankdir: str = "TB") -> str:
    """A graph for Graphviz."""
    lines = ["digraph {", f"  rankdir={rankdir}"]
    for index, node in enumerate(nodes):
        label = "\n".join([_state(node), *(_list(node, "gain", "cover") if with_stats else [])])
        lines.append(f"  {index} [label={json.dumps(label, ensure_ascii=False)}]")
        for answer in () if "leaf" in node else ("yes", "no"):
            label = answer + ", missing" * (node["missing"] == node[answer])
            lines.append(f'  {index} -> {node[answer]} [label="{label}"]')
    return "\n".join([*lines, "}"])


DUMPS: dict[str, Callable[[Sequence[Node], bool], str]] = {
    "text": dump_text,
    "json": dump_json,
    "dot": dump_dot,
}


def tabulate(trees: Sequence[Sequence[Node]]) -> Any:
    """A pandas frame with a row for each node. A leaf's value stands under Gain."""
    import pandas as pd

    def describe(tree: int, node: Node) -> tuple[Any, ...]:
        first = tree, node["nodeid"], f"{tree}-{node['nodeid']}"
        if "leaf" in node:
            return *first, "Leaf", *[np.nan] * 4, node["leaf"], node["cover"], np.nan
        split, codes = node["split_condition"], None
        if isinstance(split, list):
            codes = list(map(str, split))
            split = np.nan
        children = (f"{tree}-{node[each]}" for each in ("yes", "no", "missing"))
        return *first, node["split"], split, *children, node["gain"], node["cover"], codes

    titles = ["Tree", "Node", "ID", "Feature", "Split", "Yes", "No", "Missing", "Gain", "Cover"]
    rows = [describe(tree, node) for tree, nodes in enumerate(trees) for node in nodes]
    return pd.DataFrame(rows, columns=[*titles, "Category"])


def _children(node: Node) -> list[int]:
    return sorted([node["yes"], node["no"]])


def _state(node: Node) -> str:
    if isinstance(node.get("leaf"), list):
        return f"leaf=[{', '.join(f'{each:.9g}' for each in node['leaf'])}]"
    if "leaf" in node:
        return f"leaf={node['leaf']:.9g}"
    if isinstance(condition := node["split_condition"], list):
        return f"{node['split']}:{{{','.join(map(str, condition))}}}"
    return f"{node['split']}<{condition:.9g}"


def _list(node: Node, *keys: str) -> list[str]:
    return [f"{key}={node[key]:.9g}" for key in keys if key in node]


def _shorten(value: float) -> float:
    """To the nine digits that tell float32 numbers apart."""
    return float(f"{value:.9g}")
