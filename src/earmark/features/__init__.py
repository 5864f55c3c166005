"""Audio features. Each is a function of a whole signal, and a class of settings for a `FrontEnd`."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "bank": ["FilterBank", "filter_bank"],
        "cepstra": ["MFCC", "mfcc"],
        "clock": ["Clock"],
        "crossings": ["LevelCrossings", "ZeroCrossings", "level_crossings", "zero_crossings"],
        "differences": ["Deltas", "deltas"],
        "envelopes": ["Envelope", "envelope"],
        "feature": ["Feature"],
        "filters": ["FIRFilter", "IIRFilter", "fir_band_pass", "iir_band_pass"],
        "fourier": ["STFT", "complex_stft", "stft"],
        "framewise": ["Framewise"],
        "front_end": ["FrontEnd"],
        "interval_histogram": ["EIH", "eih"],
        "linear_prediction": ["LPC", "lpc"],
        "mel": ["LogMel", "log_mel"],
        "normalisation": ["Normalised", "normalise"],
        "short_time_energy": ["Energy", "energy"],
        "sound_texture": ["Texture", "texture"],
        "spectral": ["Spectral"],
        "stack": ["Stack"],
        "transformer": ["FeatureTransformer"],
    },
)
