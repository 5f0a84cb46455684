"""Evaluate a PyMC model at a draw of the variables that users see."""

import numpy as np
from pymc.model.transform.conditioning import remove_value_transforms


def joint_logp(model, draws):
    plain = remove_value_transforms(model)
    logp = plain.compile_logp(mode="FAST_COMPILE")
    names = [variable.name for variable in plain.free_RVs]
    return np.array([logp({name: draw[name] for name in names}) for draw in draws])


def single_draws(model, count=3):
    posterior = model.to_arviz(count, 1, random_seed=5, groups="posterior")["posterior"]
    return [
        {name: posterior[name].values[0, i] for name in posterior.data_vars} for i in range(count)
    ]
