"""Gaussians, mixtures and decisions."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "decisions": [
            "class_priors",
            "decide",
            "error_probability",
            "log_discriminants",
            "log_likelihood_ratio",
            "log_posteriors",
            "posteriors",
        ],
        "discriminant": ["LinearDiscriminant", "Projection", "lda", "shared_covariance"],
        "classifier": ["GaussianClassifier", "LinearDiscriminantAnalysis"],
        "em": ["adapt"],
        "gaussian": ["Gaussian"],
        "independent": ["IndependentMixtures"],
        "gaussian_mixture": ["GaussianMixture"],
        "selection": ["choose_components"],
        "mixture": ["Mixture"],
        "moments": ["Moments", "column_variances"],
        "statistics": ["MixtureStatistics", "accumulate", "state_moments"],
        "updates": ["estimate", "update"],
    },
)
