"""A made-up vowel, whose formants are known, with its LPC and cepstral envelopes."""

import numpy as np
from matplotlib import pyplot
from scipy.signal import lfilter

from earmark.views import plot_envelopes

RATE, PITCH, FORMANTS, BANDWIDTH = 8000, 125, (700, 1200, 2600), 110

vowel = (np.arange(RATE) % (RATE // PITCH) == 0) * 0.05
for formant in FORMANTS:
    pole = np.exp(np.pi * (2j * formant - BANDWIDTH) / RATE)
    vowel = lfilter([1], np.poly([pole, pole.conjugate()]), vowel)

figure, ax = pyplot.subplots(figsize=(10, 3.4), layout="constrained")
plot_envelopes(vowel, RATE, ax=ax)
for formant in FORMANTS:
    ax.axvline(formant / 1000, color="black", linestyle=":", linewidth=1)
pyplot.show()
