"""Writes this folder's fixtures with NumPy, Pillow and SciPy."""

import struct
import wave
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.io import wavfile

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

# One picture of 2 by 3 grey blocks, stored as a camera would for each EXIF orientation.
(HERE / "turned").mkdir(exist_ok=True)
UPRIGHT = Image.fromarray(np.kron(np.arange(6).reshape(2, 3) * 50, np.ones((8, 8))).astype(np.uint8))
for orientation in range(1, 9):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for stored in [UPRIGHT, *(UPRIGHT.transpose(turn) for turn in Image.Transpose)]:
        stored.save(HERE / "turned" / f"{orientation}.png", exif=exif)
        if ImageOps.exif_transpose(Image.open(HERE / "turned" / f"{orientation}.png")).tobytes() == UPRIGHT.tobytes():
            break
    exif.endian = "<" if orientation % 2 else ">"
    stored.save(HERE / "turned" / f"{orientation}.jpg", exif=exif, quality=100, optimize=True)

# The same four samples at 8 kHz, in each encoding.
(HERE / "sounds").mkdir(exist_ok=True)
SOUND = np.array([0, 0.5, -1, 0.25])
wavfile.write(HERE / "sounds" / "pcm8.wav", 8000, (SOUND * 128 + 128).astype(np.uint8))
wavfile.write(HERE / "sounds" / "pcm16.wav", 8000, (SOUND * 2**15).astype(np.int16))
wavfile.write(HERE / "sounds" / "pcm32.wav", 8000, (SOUND * 2**31).astype(np.int32))
wavfile.write(HERE / "sounds" / "float32.wav", 8000, SOUND.astype(np.float32))
wavfile.write(HERE / "sounds" / "float64.wav", 8000, SOUND)
wavfile.write(HERE / "stereo.wav", 16000, np.stack([SOUND, SOUND / 2], axis=1).astype(np.float32))
PCM24 = b"".join(int(x * 2**23).to_bytes(3, "little", signed=True) for x in SOUND)
with wave.open(str(HERE / "sounds" / "pcm24.wav"), "wb") as file:
    file.setparams((1, 3, 8000, 4, "NONE", ""))
    file.writeframes(PCM24)
# WAVE_FORMAT_EXTENSIBLE, and a chunk of odd length before the data.
FORMAT = struct.pack("<HHIIHHHHI", 0xFFFE, 1, 8000, 24000, 3, 24, 22, 24, 4)
FORMAT += bytes.fromhex("0100000000001000800000aa00389b71")
CHUNKS = [(b"fmt ", FORMAT), (b"note", b"odd"), (b"data", PCM24)]
BODY = b"WAVE" + b"".join(name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2) for name, data in CHUNKS)
(HERE / "sounds" / "extensible.WAV").write_bytes(b"RIFF" + struct.pack("<I", len(BODY)) + BODY)
