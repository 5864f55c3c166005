"""Audio features. Each is a function of a whole signal, and a class of settings for a `FrontEnd`."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "cepstra": ["MFCC", "mfcc"],
        "clock": ["Clock"],
        "differences": ["Deltas", "deltas"],
        "feature": ["Feature"],
        "front_end": ["FrontEnd"],
        "mel": ["LogMel", "log_mel"],
        "normalisation": ["Normalised", "normalise"],
        "short_time_energy": ["Energy", "energy"],
        "sound_texture": ["Texture", "texture"],
        "stack": ["Stack"],
    },
)
