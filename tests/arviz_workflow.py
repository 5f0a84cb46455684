"""Run ArviZ's own workflow on a model's output."""

import tempfile
import warnings
from pathlib import Path

import arviz as az
import arviz_stats
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr


def assert_arviz_works(model):
    idata = model.to_arviz(random_seed=1)
    table = az.summary(idata, round_to=6)
    assert sorted(table.index) == sorted(model.summary().index)
    assert table["r_hat"].max() < 1.02
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Estimated shape parameter")
        loo = az.loo(idata)
    assert np.isfinite(loo.elpd)
    sensitivity = arviz_stats.psense_summary(idata)
    assert (sensitivity["likelihood"] > 0).any()
    with tempfile.TemporaryDirectory() as folder:
        idata.to_netcdf(str(Path(folder) / "fit.nc"))
        with xr.open_datatree(Path(folder) / "fit.nc") as loaded:
            assert set(loaded.children) == set(idata.children)
            for group in idata.children:
                xr.testing.assert_equal(loaded[group].to_dataset(), idata[group].to_dataset())


def drawn_lines(idata, group):
    """How many curves ArviZ's predictive check draws."""
    plt.switch_backend("agg")
    az.plot_ppc_dist(idata, group=f"{group}_predictive", kind="ecdf", num_samples=5)
    lines = sum(len(axes.lines) for axes in plt.gcf().axes)
    plt.close("all")
    return lines
