"""Write a histogram kernel, check it, time it, and train with it.

Run this file with Python. It needs no GPU: without one, kernels run in Triton's interpreter.
"""

import torch

from tritonboost_kernels.interpreter import use_interpreter

ON_GPU = torch.cuda.is_available()
if not ON_GPU:
    use_interpreter()  # before Triton is imported

import triton  # noqa: E402
import triton.language as tl  # noqa: E402


# 1. Write it. The sums are integers, so the order of the atomics cannot change them.
@triton.jit
def _histogram_kernel(
    bins_ptr, gradient_ptr, hessian_ptr, node_ptr, sums_ptr, n_rows, n_features, BLOCK: tl.constexpr
):
    """One program owns a block of the table, and adds each row to the cells of its bins."""
    place = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    row, feature = place // n_features, place % n_features
    inside = row < n_rows
    if node_ptr is not None:
        feature += tl.load(node_ptr + row, inside, 0).to(tl.int64) * n_features
    cell_ptr = sums_ptr + 2 * (256 * feature + tl.load(bins_ptr + place, inside, 0))
    gradient = tl.load(gradient_ptr + row, inside).to(tl.int64)
    hessian = tl.load(hessian_ptr + row, inside).to(tl.int64)
    tl.atomic_add(cell_ptr, gradient, inside, sem="relaxed")
    tl.atomic_add(cell_ptr + 1, hessian, inside, sem="relaxed")


def histogram(bins, gradient, hessian, node=None, n_nodes=1):
    """A variant has the name and the signature of a plain function, and gets contiguous tensors."""
    sums = bins.new_zeros((n_nodes, bins.shape[1], 256, 2), dtype=torch.int64)
    _histogram_kernel[(triton.cdiv(bins.numel(), 1024),)](
        bins, gradient, hessian, node, sums, *bins.shape, BLOCK=1024
    )
    return sums


if __name__ == "__main__":
    from sklearn.datasets import load_diabetes

    from tritonboost import TritonBoostRegressor
    from tritonboost_kernels.__main__ import main

    # 2. Check it against the NumPy reference, on awkward shapes. In a shell, that is
    #    python -m tritonboost_kernels check --variant kernel_tutorial.py
    assert main(["check", "--variant", __file__]) == 0

    # 3. Time it, beside the library's kernel and plain PyTorch. Only a GPU's times mean anything.
    sweep = ["--rows", "1000000"] if ON_GPU else ["--features", "2"]
    assert main(["bench", "--variant", __file__, *sweep]) == 0

    # 4. Train with it. A right kernel gives the very model that the CPU does.
    X, y = load_diabetes(return_X_y=True)
    X = X[:, 2:4]
    regressor = TritonBoostRegressor(n_estimators=1, max_depth=2, device="cpu")
    expected = regressor.fit(X, y).predict(X)
    regressor.set_params(device="cuda" if ON_GPU else "interpreter", ops={"histogram": histogram})
    assert (regressor.fit(X, y).predict(X) == expected).all()
    print(f"Trained with the variant on {regressor.device_}, to the same predictions.")
