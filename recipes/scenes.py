"""Ten-second scenes of one class each, mixed at random from a pool of recordings."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from earmark.io.atomic import atomic_write
from recipes import effects, signals, singing
from recipes.effects import gain, log_uniform, unit_level
from recipes.pool import RATE, Pool
from recipes.sources import SOURCES

SEED = 2027
LENGTH = 10 * RATE
SHARD_SIZE = 250
USUAL_SHARDS, HARD_SHARDS = range(72), range(72, 86)
LABELS = ("speech", "speech_over_music", "music", "other")
# Each kind of scene is a method of `Studio`. It has a label, and a share of the usual and of the hard shards.
KINDS = {
    "talk": ("speech", 0.25, 0),
    "talk_over_bed": ("speech_over_music", 0.2, 0.12),
    "instrumental": ("music", 0.145, 0),
    "recorded_song": ("music", 0.025, 0.03),
    "made_song": ("music", 0.18, 0),
    "other": ("other", 0.2, 0),
    "faint_talk": ("speech", 0, 0.28),
    "faint_music": ("music", 0, 0.1),
    "solo_song": ("music", 0, 0.22),
    "half_sung_song": ("music", 0, 0.15),
    "faint_other": ("other", 0, 0.1),
}
_USES_OF_A_VOCAL = 2  # the vocoder is the slowest step


class Studio:
    def __init__(self, pool: Pool, random: Generator) -> None:
        self.pool, self.random = pool, random
        self._vocals: dict[object, list[np.ndarray]] = {}

    def scene(self, kind: str) -> np.ndarray:
        return 0.05 * unit_level(effects.channel(unit_level(getattr(self, kind)()), self.random))

    def talk(self) -> np.ndarray:
        return self._with_background(self._voice(), chance=0.6, decibels=(3, 35))

    def talk_over_bed(self) -> np.ndarray:
        bed = (
            self.made_song() if self._chance(0.25) else self._music("song" if self._chance(0.08) else "music")
        )
        mix = self._voice() + unit_level(bed) * gain(-self.random.uniform(5, 20))
        return self._with_background(mix, chance=0.1, decibels=(15, 35))

    def instrumental(self) -> np.ndarray:
        music = self._music("music")
        if self._chance(0.15):
            music = music + self._music("music") * gain(self.random.uniform(-12, 0))
        return self._with_background(music, chance=0.25, decibels=(10, 35))

    def recorded_song(self) -> np.ndarray:
        return self._with_background(self._music("song"), chance=0.15, decibels=(10, 35))

    def made_song(self) -> np.ndarray:
        random = self.random
        style = random.choice([singing.sing, singing.sing_aria, singing.rap], p=[0.68, 0.12, 0.2])
        vocal = self._vocoded(style)
        if self._chance(0.15):  # a second singer
            vocal = vocal + self._vocoded(style) * gain(random.uniform(-12, 0))
        for _ in range(random.choice([0, 0, 0, 1, 3])):  # doubling and choirs
            copy = effects.change_speed(vocal, random.choice([0.993, 0.996, 1.004, 1.007]))
            vocal = vocal + np.resize(copy, LENGTH) * random.random()
        vocal = effects.equalise(effects.limit_band(vocal, log_uniform(60, 300, random), 9000, 2), random)
        if style is singing.sing_aria:
            vocal = effects.reverberate(vocal, random, random.uniform(1, 2.5), random.uniform(-10, 6))
        elif self._chance(0.7):
            vocal = effects.reverberate(vocal, random, log_uniform(0.4, 2.5, random), random.uniform(0, 16))
        if style is not singing.rap and self._chance(0.07):
            return self._with_background(unit_level(vocal), chance=0.5, decibels=(20, 40))
        above_band = random.uniform(-7, 4) if style is singing.rap else random.triangular(-8, 1, 17)
        return unit_level(vocal) * gain(above_band) + self._music("music")

    def other(self) -> np.ndarray:
        sound = self._sound()
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            sound = sound + self._sound() * gain(self.random.uniform(-25, 0))
        return sound

    def faint_talk(self) -> np.ndarray:
        return self._in_steady_noise(self._voice(), decibels=(-5, 18))

    def faint_music(self) -> np.ndarray:
        return self._in_steady_noise(self._music("music"), decibels=(0, 15))

    def faint_other(self) -> np.ndarray:
        return self._in_steady_noise(self._sound(), decibels=(-5, 18))

    def solo_song(self) -> np.ndarray:
        random = self.random
        vocal = self._vocoded(singing.sing_aria if self._chance(0.6) else singing.sing)
        if self._chance(0.5):  # trained voices ring at about 3 kHz
            hertz = np.array([1500, 2400, 3100, 4200]) * random.uniform(0.9, 1.1)
            vocal = effects.filtered(vocal, hertz, np.array([0, 1, 1, -0.5]) * random.uniform(5, 18))
        vocal = effects.equalise(effects.change_speed(vocal, log_uniform(0.8, 1, random))[:LENGTH], random)
        vocal = effects.reverberate(vocal, random, log_uniform(0.3, 2.5, random), random.uniform(-8, 12))
        if self._chance(0.4):
            vocal = unit_level(vocal) + self._music("music") * gain(-random.uniform(12, 28))
        return self._in_steady_noise(vocal, decibels=(-2, 35))

    def half_sung_song(self) -> np.ndarray:
        vocal = self._room(self._vocoded(singing.half_sing), chance=0.6, longest=2)
        return vocal * gain(self.random.uniform(-6, 6)) + self._music("music")

    def _in_steady_noise(self, sound: np.ndarray, decibels: tuple[float, float]) -> np.ndarray:
        """As on an old film or tape: hiss, rumble and hum."""
        random = self.random
        noise = signals.noise(LENGTH, random)
        if self._chance(0.4):
            noise = noise + signals.hum(LENGTH, random) * gain(random.uniform(-20, 0))
        if self._chance(0.3):
            noise = noise + self._join(self.pool.pick("ambience", random), 1, 1e-6)
        return unit_level(sound) + unit_level(noise) * gain(-random.uniform(*decibels))

    def _chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def _with_background(self, sound: np.ndarray, chance: float, decibels: tuple[float, float]) -> np.ndarray:
        if not self._chance(chance):
            return sound
        return unit_level(sound) + self._sound() * gain(-self.random.uniform(*decibels))

    def _room(self, sound: np.ndarray, chance: float, longest: float) -> np.ndarray:
        if self._chance(chance):
            decay, direct = log_uniform(0.15, longest, self.random), self.random.uniform(-4, 16)
            sound = effects.reverberate(sound, self.random, decay, direct)
        return unit_level(effects.equalise(sound, self.random))

    def _join(
        self, recordings: list[np.ndarray], speed: float, pause: float, length: int = LENGTH
    ) -> np.ndarray:
        """Random recordings end to end, with pauses that average `pause` seconds."""
        random, needed = self.random, int(length * speed) + RATE // 10
        chances = np.sqrt([len(recording) for recording in recordings])
        pieces, total = [], 0
        while total < needed:
            recording = recordings[random.choice(len(recordings), p=chances / chances.sum())]
            start = random.integers(max(1, len(recording) - needed))
            pieces.append(
                unit_level(recording[start : start + needed].astype("f")) * gain(random.normal(0, 2))
            )
            pieces.append(np.zeros(int(RATE * min(random.exponential(pause), 2.5)), np.float32))
            total += len(pieces[-2]) + len(pieces[-1])
        start = random.integers(min(total - needed, RATE) + 1)
        return np.resize(effects.change_speed(np.concatenate(pieces)[start : start + needed], speed), length)

    def _words(self, pause: float, length: int = LENGTH) -> np.ndarray:
        speed = log_uniform(0.85, 1.18, self.random)
        return self._join(self.pool.pick("speech", self.random), speed, pause, length)

    def _voice(self) -> np.ndarray:
        random = self.random
        voice = (
            self._vocoded(singing.speak) if self._chance(0.15) else self._words(log_uniform(0.03, 1, random))
        )
        if self._chance(0.2):  # a pause for thought
            start, length = random.integers(RATE, LENGTH - 3 * RATE), int(RATE * random.uniform(0.6, 2.2))
            start += int(np.argmin(np.convolve(np.abs(voice[start : start + RATE]), np.ones(320), "valid")))
            voice = np.insert(voice, start + 160, np.zeros(length, np.float32))[:LENGTH]
        if self._chance(0.12):  # a second talker, who cuts in
            turn = np.clip(3 * np.sin(np.arange(LENGTH) / RATE * random.uniform(0.5, 2)), 0, 1).astype("f")
            voice = voice + self._words(0.3) * turn * gain(random.uniform(-12, 0))
        if self._chance(0.25):  # a talker who turns away, or drops to an aside
            turns = np.linspace(0, LENGTH, 7)
            voice = voice * np.interp(np.arange(LENGTH), turns, 10 ** random.normal(0, 0.3, 7)).astype("f")
        if self._chance(0.25):
            voice = effects.compress(voice, random)
        return self._room(voice, chance=0.45, longest=1.3)

    def _vocoded(self, style) -> np.ndarray:
        waiting = self._vocals.setdefault(style, [])
        while not waiting:
            voice = singing.Voice.analyse(
                self._words(0.1, LENGTH if style in (singing.speak, singing.rap) else 6 * RATE)
            )
            if len(voice.vowels) >= 8:
                waiting.extend([style(voice, self.random), style(voice, self.random)] * _USES_OF_A_VOCAL)
        breath = self.random.uniform(0.1, 1)
        return self._join([waiting.pop()], log_uniform(0.88, 1.14, self.random), breath)

    def _music(self, kind: str) -> np.ndarray:
        music = self._join(self.pool.pick(kind, self.random), log_uniform(0.78, 1.28, self.random), 1e-6)
        return self._room(music, chance=0.2, longest=2)

    def _sound(self) -> np.ndarray:
        """Anything but speech and music."""
        random, choice = self.random, self.random.random()
        speed = log_uniform(0.65, 1.5, random)
        if choice < 0.5:
            sound = self._join(self.pool.pick("ambience", random), speed, 1e-6)
        elif choice < 0.74:
            events = self.pool.pick("events", random)
            few = [events[index] for index in random.integers(len(events), size=random.choice([1, 2, 8]))]
            sound = self._join(few, speed, log_uniform(0.05, 0.8, random))
        elif choice < 0.77:  # a crowd, in which no talker stands out
            crowd = sum(self._words(0.3) for _ in range(random.integers(7, 13)))
            sound = effects.reverberate(crowd, random, random.uniform(0.5, 1.5), random.uniform(-10, 0))
        else:
            sound = signals.SIGNALS[random.integers(len(signals.SIGNALS))](LENGTH, random)
        if choice >= 0.5 and self._chance(0.8):
            sound = unit_level(sound) + signals.noise(LENGTH, random) * gain(random.uniform(-50, -10))
        return self._room(sound, chance=0.3, longest=2)


def render_shard(index: int, work: Path) -> None:
    """Writes a seeded batch of scenes, from the held-out sources alone or from the others alone."""
    path = shard_path(index, work)
    if path.exists():
        return
    sources = tuple(source for source in SOURCES if source.held_out == is_held_out(index))
    random = np.random.default_rng([SEED, index])
    studio = Studio(Pool(sources, work), random)
    shares = [hard if index in HARD_SHARDS else usual for _, usual, hard in KINDS.values()]
    kinds = random.choice(list(KINDS), SHARD_SIZE, p=shares)
    scenes = np.array([studio.scene(kind) for kind in kinds], np.float16)
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as file:
        np.savez(file, scenes=scenes, kinds=kinds)


def shard_path(index: int, work: Path) -> Path:
    return work / "scenes" / f"{index}.npz"


def is_held_out(index: int) -> bool:
    return index % 6 == 5
