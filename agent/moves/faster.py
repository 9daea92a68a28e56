"""Learns in larger steps, which leaves time for other members of the blend."""

from agent.contract import Params

VERSION = 1
FAMILY = "params"
COST = (0.55,)
NEEDS = {"params": ["learning_rate"], "families": ["boosting", "written"]}


def change(params: Params) -> Params:
    return {**params, "learning_rate": params["learning_rate"] * 2.2}
