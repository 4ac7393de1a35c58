"""Sample agents for Solitario, with their training and their weights. `make_ppo` is public."""

from typing import TYPE_CHECKING, Any

from solitario_env.support.checks import needs_extra

if TYPE_CHECKING:
    from solitario_agents.training.ppo.recipe import make_ppo

__all__ = ["make_ppo"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name != "make_ppo":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with needs_extra("train", "make_ppo"):
            from solitario_agents.training.ppo.recipe import make_ppo
        return make_ppo
