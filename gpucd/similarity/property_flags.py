"""The names of index properties, and the compact notation that records them beside the formulas."""

PROPERTIES = (
    "maximal_agreement",
    "symmetry",
    "monotonicity",
    "weak_monotonicity",
    "distance",
    "constant_baseline",
)
PAIR_PROPERTIES = (*PROPERTIES, "minimal_agreement", "strong_monotonicity", "asymptotic_constant_baseline")


def parse_property_flags(flags: str) -> dict[str, bool]:
    """Parse one "+" or "-" per property, in the order of `PAIR_PROPERTIES`. Trailing ones may be absent."""
    return {name: flag == "+" for name, flag in zip(PAIR_PROPERTIES, flags, strict=False)}
