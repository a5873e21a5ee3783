"""Random pictures with the spectrum of photographs, and a grating whose direction is their class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CLASSES = 10


def pictures(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Of this NHWC shape, from 0 to 1, and their classes."""
    count, height, width, channels = shape
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(height), np.fft.fftfreq(width), indexing="ij"))
    white = rng.normal(size=shape) + 2 * rng.normal(size=(count, height, width, 1))
    ground = np.fft.ifft2(np.fft.fft2(white, axes=(1, 2)) / (frequency[..., None] + 1 / height), axes=(1, 2)).real
    classes = rng.integers(0, CLASSES, count)
    angle = classes[:, None, None] * np.pi / CLASSES
    rows, columns = np.mgrid[:height, :width]
    phase = (rows * np.cos(angle) + columns * np.sin(angle)) * rng.uniform(0.5, 1.5, (count, 1, 1))
    grating = np.tanh(3 * np.sin(phase))[..., None] * rng.normal(0, 0.1, (count, 1, 1, channels))
    contrast = rng.uniform(0.05, 0.25, (count, 1, 1, 1))
    return (0.5 + ground / ground.std() * contrast + grating).clip(0, 1).astype(np.float32), classes
