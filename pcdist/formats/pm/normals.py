"""The multivariate Gaussian leaves of the release after 26.7, which saves them as it does any dataclass."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, TypeAdapter
from typing_extensions import TypedDict

from pcdist.circuit.circuit import Floats
from pcdist.errors import InvalidCircuit
from pcdist.formats.json_text import validated
from pcdist.formats.pm.shapes import DistributionShape, Number, Tag, VariableShape, class_name, tag_of

_Array = Annotated[
    list[Number], BeforeValidator(lambda held: held.get("data") if isinstance(held, dict) else held)
]


class _Covariance(TypedDict):
    lower_triangle: _Array
    """Row by row."""


class _SavedNormal(TypedDict):
    type: Tag
    variables: list[VariableShape]
    mean: _Array
    covariance: _Covariance


_NORMAL = TypeAdapter(_SavedNormal)


class FileNormal(NamedTuple):
    variables: list[VariableShape]
    mean: list[float]
    covariance: Floats

    def marginals(self, node: str) -> dict[str, DistributionShape]:
        """Stand-ins, by which its variables are gathered like those of other leaves."""
        return {
            f"{node}.{at}": {"type": "GaussianDistribution", "variable": each}
            for at, each in enumerate(self.variables)
        }


def is_multivariate(distribution: Any) -> bool:
    return isinstance(distribution, dict) and "variable" not in distribution and "Multi" in tag_of(distribution)


def read_normal(node: str, distribution: dict[str, Any]) -> FileNormal:
    if (kind := class_name(tag_of(distribution))) != "MultivariateGaussianDistribution":
        raise InvalidCircuit(
            f"At node {node}: it is a {kind[:80]}, but the only leaf over several variables is a Gaussian that is "
            "not truncated. Save the model before `truncated`, or a table as its `as_probabilistic_circuit()`."
        )
    normal = validated(_NORMAL, distribution, f"node {node}")
    size, triangle = len(normal["variables"]), normal["covariance"]["lower_triangle"]
    if len(triangle) != math.comb(size + 1, 2):
        raise InvalidCircuit(
            f"At node {node}: `lower_triangle` has {len(triangle)} numbers, for {size} variables."
        )
    covariance, (rows, columns) = np.empty((size, size)), np.tril_indices(size)
    covariance[rows, columns] = covariance[columns, rows] = triangle
    return FileNormal(normal["variables"], normal["mean"], covariance)
