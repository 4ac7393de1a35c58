"""What plays the `ppo` models of release 0.1. `solitario_env.migrations` reads other old files.

On the table view, that release took the covered waste for known cards, filled in by card number.
The models that it trained there have learned those features, so they go on reading them.
"""

from typing import Any

import numpy as np

from solitario_env import OBSERVATION_FIELDS
from solitario_env.envs.observing import as_kind


def with_waste_filled_in(observations: Any) -> Any:
    """The same observations marked as the recall view, whose missing cards are filled in."""
    marked = np.array(as_kind(observations, "full"))
    marked[:, OBSERVATION_FIELDS["view_kind"].slice] = 0
    return marked
