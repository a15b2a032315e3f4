"""What turns the contents of an older model file into today's."""

from typing import Any

_GONE = {"excess", "neighbours"}  # parts that a version 1 radio map had


def upgrade(version: int, method: str, params: dict[str, Any], learnt: dict[str, Any]) -> None:
    """Change a file's parameters and learnt attributes in place."""
    if version < 3 and (places := learnt.get("cells_", learnt.get("places_"))) is not None:
        places = places.filter(["x", "y", "building", "floor", "room"])
        learnt["points_"] = places.dropna(axis=1, how="all").drop_duplicates()
    if version == 1 and method == "radiomap":
        from rtlslib.models.radiomap.tuning import radius_factor

        del learnt["map_"]["examples"], learnt["map_"]["example_cells"]
        learnt["settings_"]["radius"] = radius_factor(learnt["settings_"]["radius"])
        without = params["without"]
        parts = (without,) if isinstance(without, str) else without
        params["without"] = tuple(part for part in parts if part not in _GONE)
