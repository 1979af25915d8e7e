"""Variable elimination: exact samples, marginals and partition functions of narrow models."""
