import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adc
from examples.ecosystem.pendulum import final_angle

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "ecosystem"


def run(*args, cwd):
    done = subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_scipy():
    from examples.ecosystem.scipy_fit import main

    found = main()
    for method in ("BFGS", "hess", "hessp"):
        assert found[method] == pytest.approx(np.ones(4), abs=1e-3)
    for method in ("least_squares", "curve_fit"):
        assert found[method] == pytest.approx([3.0, 1.5])
    assert found["solve_ivp"][[0, 2]] == pytest.approx([0.71583, 0.28416], abs=1e-3)


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


def test_pandas_example(pd):
    from examples.ecosystem.pandas_data import main

    assert main().to_dict() == pytest.approx({"intercept": 0.0, "slope": 1 / 3})


def test_series_are_data_and_are_differentiated(pd, backend):
    def f(w, y):
        return np.sum((w - y) ** 2) + w.iloc[0] * y.values[1] + y[0] * y.std(ddof=1)

    w, y = pd.Series([1.0, 2.0]), pd.Series([3, 5])
    g = adc.value_and_grad(f)
    for _ in range(2):
        value, gradient = g(w, y)
        assert value == pytest.approx(f(w, y))
        assert gradient.to_numpy() == pytest.approx(2 * (w - y).to_numpy() + [y[1], 0])
        y[1] = 9


def test_a_frame_is_a_matrix(pd):
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3, 4]}, index=["x", "y"])
    assert adc.grad(lambda w, x: np.sum(x @ w))(np.zeros(2), frame) == pytest.approx([3, 7])


def test_a_frame_with_text_gives_its_columns(pd):
    g = adc.grad(lambda w, frame: w * frame.x.sum() / len(frame))
    for n in (2, 3):
        assert g(1.0, pd.DataFrame({"name": ["a"] * n, "x": np.arange(n)})) == (n - 1) / 2


class Readings:
    def __init__(self, *values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype)


def test_a_class_of_the_users_with_an_array_method():
    f = lambda w, data: np.sum(w * data) + np.sum(np.asarray(data) ** 2)
    w_bar, data_bar = adc.grad(f, (0, 1))(np.ones(2), Readings(1.0, 2.0))
    assert [*w_bar, *np.asarray(data_bar)] == [1, 2, 3, 5]


def test_notebook_cells(tmp_path):
    pytest.importorskip("IPython")
    driver = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
cells = open({str(EXAMPLES / "notebook.py")!r}).read().split("# %%")[1:]
first, second, source = [shell.run_cell("#" + cell, store_history=True).result for cell in cells]
assert (first, second) == (24.0, 8.0) and isinstance(source, str)
shown = shell.display_formatter.format(source)[0]
assert shown["text/plain"] == source and '<span class="k">def</span>' in source._repr_html_()
"""
    run("-c", f"import os; os.environ['IPYTHONDIR'] = '.'\n{driver}", cwd=tmp_path)


def test_torch():
    torch = pytest.importorskip("torch")
    state = torch.tensor([1.0, 0.2], dtype=torch.float64, requires_grad=True)
    damping = torch.tensor(0.3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda *xs: adc.interop.to_torch(final_angle)(*xs, steps=20), (state, damping)
    )

    pair = adc.interop.to_torch(lambda k, x, which: (k * x[which], np.sum(x * x)))
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    picked, total = pair(3, x, torch.tensor([1, 1]))
    (picked.sum() + total).backward()
    assert total.dtype == torch.float32 and x.grad.tolist() == [2, 10]

    def nested(data, params):
        data[0] = 5.0
        return {"loss": params["scale"] * np.sum(data * params["w"][0]), "best": np.argmax(data)}

    data, x.grad = torch.ones(2), None
    result = adc.interop.to_torch(nested)(data, params={"w": [x], "scale": 2.0})
    result["loss"].backward()
    assert x.grad.tolist() == [10, 2] and data.tolist() == [1, 1] and result["best"].dtype == torch.int64
    assert adc.grad(lambda w, data: w * np.sum(data))(1.0, x.detach()) == 3


def test_torch_example():
    pytest.importorskip("torch")
    from examples.ecosystem.torch_layer import main

    assert main() == pytest.approx(0.5, abs=1e-3)


def test_jax_refuses_the_slope_of_another_draw():
    jax = pytest.importorskip("jax")
    rng = np.random.default_rng(0)
    noisy = adc.interop.to_jax(lambda x: x * rng.normal())
    with pytest.raises(Exception, match="got another value"):
        jax.grad(noisy)(jax.numpy.array(1.0)).block_until_ready()


def test_jax():
    jax = pytest.importorskip("jax")
    from examples.ecosystem.jax_layer import main

    assert main() == pytest.approx(0.5, abs=1e-3)
    op = adc.interop.to_jax(lambda p, which, k: p["w"][which] * p["b"] ** k)
    total = lambda w, b: op({"w": w, "b": b}, jax.numpy.array([1, 1]), k=2).sum()
    w_bar, b_bar = jax.vmap(jax.grad(total, (0, 1)), (None, 0))(
        jax.numpy.array([1.0, 2.0]), jax.numpy.array([1.0, 3.0])
    )
    assert w_bar.tolist() == [[0, 2], [0, 18]] and b_bar.tolist() == [8, 24]


def test_dask(tmp_path):
    pytest.importorskip("distributed")
    # The cells' text exists only in the client, as it does for a notebook or a remote cluster.
    driver = f"""
import linecache
text = open({str(EXAMPLES / "dask_shards.py")!r}).read() + '''
        for _ in range(6):
            client.submit(cost, np.ones(2), np.ones(1000), pure=False).result()
        def variants(g):
            return len(g.dispatcher.history)
        workers = list(client.nthreads())
        print(*[client.submit(variants, cost, workers=w, pure=False).result() for w in workers])
'''
linecache.cache["<cell>"] = (len(text), None, text.splitlines(True), "<cell>")
exec(compile(text, "<cell>", "exec"))
"""
    gradient, fitted, variants = run("-c", driver, cwd=tmp_path).splitlines()
    data = np.random.default_rng(0).normal(2.0, 0.5, 4000)
    assert list(map(float, gradient.split()[1:])) == pytest.approx(
        [-data.sum(), np.sum(1 - data**2)], abs=0.01
    )
    assert fitted == "mean 2.0 sd 0.5"
    assert variants == "1 1"


def test_source_travels_with_a_function_from_main(tmp_path):
    pytest.importorskip("cloudpickle")
    (tmp_path / "script.py").write_text("""
import pickle, cloudpickle, adc

@adc.checkpoint
def helper(x):
    return x * x if x > 0 else -x

@adc.grad
def power(x, n):
    return helper(x) if n == 0 else x * power(x, n - 1)

open("sent", "wb").write(pickle.dumps(power))
""")
    run("script.py", cwd=tmp_path)
    (tmp_path / "script.py").unlink()
    received = pickle.loads((tmp_path / "sent").read_bytes())
    assert (received(2.0, 1), received(-2.0, 0)) == (12.0, -1.0)


def test_operators_keep_parameter_types(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text("""
import adc
def f(x: float, n: int = 2) -> float: return x**n
reveal_type(adc.jit(f))
reveal_type(adc.grad(argnums="x")(f))
reveal_type(adc.hessian(f))
""")
    # Only the operators are read, to keep it quick.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {ROOT}\nfollow_imports = skip\ncache_dir = {os.devnull}\n"
        "[mypy-adc,adc.transforms]\nfollow_imports = silent\n"
    )
    assert run("-m", "mypy", "user.py", cwd=tmp_path).count("def (x: float, n: int =)") == 3
