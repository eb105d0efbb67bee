"""Writes this folder's fixtures with NumPy and Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent
VALUES = np.arange(12).reshape(2, 2, 3)

np.save(HERE / "float32.npy", VALUES.astype("<f4"))
np.save(HERE / "float16.npy", VALUES.astype("<f2"))
np.save(HERE / "float64_big_endian.npy", VALUES.astype(">f8"))
np.save(HERE / "uint16_fortran.npy", np.asfortranarray(VALUES.astype("<u2")))
np.save(HERE / "negative_int16.npy", np.array([-300, 2], ">i2"))
np.save(HERE / "complex.npy", VALUES.astype("<c8"))
np.savez_compressed(HERE / "with_labels.npz", x=VALUES.astype("<f4"), y=np.array([1, 0]))
np.savez(HERE / "two_inputs.npz", b=np.array([[3.0], [4.0]]), a=np.array([[1.0], [2.0]]))

(HERE / "images").mkdir(exist_ok=True)
Image.fromarray(np.arange(12, dtype=np.uint8).reshape(2, 2, 3) * 10).save(HERE / "images" / "2.png")
Image.new("RGB", (16, 16), (200, 100, 50)).save(HERE / "images" / "10.jpg", quality=100)
