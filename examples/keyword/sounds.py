#!/usr/bin/env python3
"""Synthesizes the example's words: a buzz through two resonators that glide from vowel to vowel.

sounds.py FOLDER writes FOLDER/calibration/*.wav and FOLDER/stream.wav, and prints the words in that stream.
"""

import math
import random
import struct
import sys
import wave
from pathlib import Path

RATE = 16000
WINDOW = 512 + 48 * 320  # the model's input: 49 frames, 20 ms apart
FORMANTS = {"a": (750, 1200), "i": (290, 2250), "u": (320, 800)}  # in Hz
WORDS = {"eye": "ai", "we": "ui", "wow": "uau", "you": "iu"}
LABELS = ["silence", *WORDS]


def utter(word: str, rng: random.Random) -> list[float]:
    """The word at a random pitch and pace, from a throat of random size, with a peak of 1."""
    vowels = [FORMANTS[vowel] for vowel in WORDS[word]]
    pitch, throat, blocks = rng.uniform(90, 240), rng.uniform(0.88, 1.15), rng.randint(30, 50)
    radius, phase = math.exp(-math.pi * 110 / RATE), 0.0
    low = low_before = high = high_before = 0.0
    samples = []
    for block in range(blocks):
        index, share = divmod(block / blocks * (len(vowels) - 1), 1)
        glide = zip(vowels[int(index)], vowels[int(index) + 1], strict=True)
        first, second = (2 * radius * math.cos(math.tau * throat * (a + (b - a) * share) / RATE) for a, b in glide)
        loudness = math.sqrt(math.sin(math.pi * (block + 0.5) / blocks))
        for _ in range(RATE // 100):
            pulse, phase = divmod(phase + pitch / RATE, 1)
            low, low_before = pulse * loudness + first * low - radius**2 * low_before, low
            high, high_before = pulse * loudness + second * high - radius**2 * high_before, high
            samples.append(low + high)
    peak = max(map(abs, samples))
    return [sample / peak for sample in samples]


def noise(length: int, level: float, rng: random.Random) -> list[float]:
    return [level * (2 * rng.random() - 1) for _ in range(length)]


def mix(sound: list[float], word: list[float], start: int, level: float) -> None:
    for i in range(max(-start, 0), min(len(word), len(sound) - start)):
        sound[start + i] += level * word[i]


def clip(label: str, rng: random.Random, most_noise: float = 0.3) -> list[float]:
    """One window, loud or quiet. Silence may hold a piece of a word, as when that slides in or out."""
    level = 0.5 * 10 ** rng.uniform(-1.5, 0) / (1 + most_noise)
    sound = noise(WINDOW, level * most_noise * 10 ** rng.uniform(-2, 0), rng)
    word = utter(label if label in WORDS else rng.choice(list(WORDS)), rng)
    piece = max(rng.randint(-len(word) // 4, len(word) * 2 // 3), 0)
    start = rng.randint(0, WINDOW - len(word)) if label in WORDS else rng.choice([piece - len(word), WINDOW - piece])
    mix(sound, word, start, level)
    return sound


def write(path: Path, sound: list[float]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{len(sound)}h", *(round(32767 * sample) for sample in sound)))


def main(folder: Path) -> None:
    rng = random.Random(1)
    for i in range(100):
        write(folder / "calibration" / f"{i:02}.wav", clip(LABELS[i % len(LABELS)], rng))
    spoken = rng.sample(2 * list(WORDS), 6)
    pause = RATE * 3 // 2
    stream = noise((len(spoken) + 1) * pause, 0.002, rng)
    for i, word in enumerate(spoken):
        mix(stream, utter(word, rng), RATE + i * pause, rng.uniform(0.05, 0.5))
    write(folder / "stream.wav", stream)
    print(*spoken)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
