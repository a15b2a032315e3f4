"""What turns the contents of an older model file into today's."""

from typing import Any

lazy from rtlslib.models.radiomap import migration


def upgrade(version: int, method: str, params: dict[str, Any], learnt: dict[str, Any]) -> None:
    """Change a file's parameters and learnt attributes in place."""
    if version < 3 and (places := learnt.get("cells_", learnt.get("places_"))) is not None:
        places = places.filter(["x", "y", "building", "floor", "room"])
        learnt["points_"] = places.dropna(axis=1, how="all").drop_duplicates()
    if version < 3 and method == "radiomap":
        migration.upgrade(version, params, learnt)
