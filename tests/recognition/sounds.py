"""Made-up sounds of known classes."""

import wave

import numpy as np

RATE = 8000


def call(name, random, seconds=0.3):
    """A bird-like call. `rise` and `fall` have one spectrum, and differ only in their order."""
    course = np.linspace(0, 1, int(seconds * random.uniform(0.8, 1.2) * RATE))
    hertz = {
        "rise": 1000 + 1200 * course,
        "fall": 2200 - 1200 * course,
        "trill": 2800 + 250 * np.sin(40 * course),
        "hoot": 450 + 0 * course,
    }[name] * random.uniform(0.95, 1.05)
    tone = np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.sin(np.pi * course) ** 0.3
    return random.uniform(0.1, 0.5) * (tone + random.normal(0, 0.02, len(tone)))


def calls(names, each, seed):
    random = np.random.default_rng(seed)
    labels = [name for name in names for _ in range(each)]
    return [call(name, random) for name in labels], labels


def chorus(names, count, seed):
    """Calls in noise, and their (start, end, label)."""
    random = np.random.default_rng(seed)
    parts, events, position = [], [], 0
    for name in random.permutation(np.resize(names, count)):
        parts += [np.zeros(int(random.uniform(0.4, 1.2) * RATE)), call(name, random)]
        position += len(parts[-2]) + len(parts[-1])
        events.append(((position - len(parts[-1])) / RATE, position / RATE, str(name)))
    samples = np.concatenate([*parts, np.zeros(RATE)])
    return samples + random.normal(0, 0.01, len(samples)), events


def write_wav(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def write_folders(folder, names, each, seed):
    for number, (samples, label) in enumerate(zip(*calls(names, each, seed), strict=True)):
        write_wav(folder / label / f"{number}.wav", samples)
    return folder


def write_chorus(path, names, count, seed):
    samples, events = chorus(names, count, seed)
    path.with_suffix(".txt").write_text("".join(f"{start}\t{end}\t{label}\n" for start, end, label in events))
    return write_wav(path, samples), events
