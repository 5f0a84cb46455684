"""Families that describe the posteriors of many groups in one call."""

from typing import Any

from priorly.families.base import Family


class Stackable(Family):
    """After an ``update`` with a leading axis of groups, ``marginals`` has that axis too."""

    def is_improper(self) -> Any:
        """``why_improper`` as a flag for each group, or one for them all."""
        return False
