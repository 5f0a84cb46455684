"""V-GAN (arXiv 2504.07522): learn a law of masks under which masked rows resemble the rows."""

import numpy as np
from scipy import special

from priorly.anomaly.subspaces.discrepancy import Kernel, about_medians
from priorly.arrays import Array
from priorly.progress import track

_COLUMNS_A_NOISE = 16
_STEPS = 300
_BATCH_ROWS = 100
# Adam's step, and the memories of its two averages.
_STEP_SIZE, _MEMORY, _MEMORY_OF_SQUARES = 0.1, 0.9, 0.999


def learn_masks(values: Array, count: int, rng: np.random.Generator) -> Array:
    """``count`` draws, as (count, d) flags, from a generator trained on the rows."""
    generator = train(about_medians(values), rng)
    return is_kept(column_shares(generator, draw_noise(generator, count, rng)))


def train(rows: Array, rng: np.random.Generator) -> Array:
    """The affine map from noise to logits, whose last row is the offset."""
    (count, width), kernel = rows.shape, Kernel.of(rows)
    noises, size = max(width // _COLUMNS_A_NOISE, 1), min(count, _BATCH_ROWS)
    generator = rng.uniform(-1, 1, (noises + 1, width)) / np.sqrt(noises)
    mean, mean_square = np.zeros((2, *generator.shape))
    for step in track(range(1, _STEPS + 1)):
        batch = rows[rng.choice(count, size, replace=False)]
        slope = gradient(generator, draw_noise(generator, size, rng), batch, kernel)
        mean += (1 - _MEMORY) * (slope - mean)
        mean_square += (1 - _MEMORY_OF_SQUARES) * (slope**2 - mean_square)
        scale = np.sqrt(mean_square / (1 - _MEMORY_OF_SQUARES**step)) + 1e-8
        generator -= _STEP_SIZE * mean / (1 - _MEMORY**step) / scale
    return generator


def gradient(generator: Array, noise: Array, rows: Array, kernel: Kernel) -> Array:
    """Of the MMD² between the rows and the rows times their soft masks, in the generator."""
    shares = column_shares(generator, noise)
    kept = is_kept(shares)
    in_masked = kernel.gradient(rows, np.where(kept, 1, shares) * rows)
    in_log_shares = np.where(kept, 0, in_masked * rows * shares)
    return noise.T @ (in_log_shares - shares * in_log_shares.sum(axis=1, keepdims=True))


def draw_noise(generator: Array, count: int, rng: np.random.Generator) -> Array:
    """With a last column of ones, for the offset."""
    return np.column_stack([rng.normal(size=(count, len(generator) - 1)), np.ones(count)])


def column_shares(generator: Array, noise: Array) -> Array:
    return special.softmax(noise @ generator, axis=1)


def is_kept(shares: Array) -> Array:
    return shares >= 1 / shares.shape[1]
