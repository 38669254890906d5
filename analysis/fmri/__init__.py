"""From fitted models to fMRI regressors and brain maps."""
