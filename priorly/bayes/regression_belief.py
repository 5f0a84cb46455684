"""The belief of a regression, whose prior and posterior carry the names of the design's columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

from priorly.bayes.builtin import BuiltinBelief
from priorly.distributions.normal_inverse_gamma import NormalInverseGamma
from priorly.inputs import listing


@dataclass(frozen=True)
class RegressionBelief(BuiltinBelief):
    def under(self, prior: Any) -> Self:
        names = prior.columns if isinstance(prior, NormalInverseGamma) else None
        if names and self.reader.labels not in (None, names):
            raise ValueError(
                f"prior is for {listing(names)}, but the design has "
                f"{listing(self.reader.labels or ())}. Give both the same, in the same order."
            )
        belief = super().under(prior)
        return replace(belief, reader=replace(belief.reader, labels=names)) if names else belief

    def _freeze_posterior(self) -> Any:
        law = super()._freeze_posterior()
        is_exact = isinstance(law, NormalInverseGamma)
        return NormalInverseGamma.of(law.quadratic, self.reader.labels) if is_exact else law
