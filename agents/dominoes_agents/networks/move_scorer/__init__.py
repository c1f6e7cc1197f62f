"""The move scorer is one perceptron, which scores each play by the position that it leaves."""

from dominoes_agents.networks.forward import Network, Scratch, run_scorer
from dominoes_agents.networks.kind import Kind
from dominoes_agents.networks.move_scorer.inputs import feature_count, feature_version
from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.features import describe_plays
from dominoes_env.engine.state import Table
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import kernel


@kernel
def _forward(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, scratch: Scratch
) -> int:
    plays = describe_plays(table, seat, hand, scratch.actions[:], scratch.features[:])
    run_scorer(network, weights, plays, 1.0, scratch)
    return plays


MOVE_SCORER = Kind(
    name="move-scorer",
    trainer="dominoes_agents.networks.modules:ScorerTrainer",
    features=feature_version,
    widths=lambda rules, hidden: {"scorer": [feature_count(rules), *hidden, 1]},
    columns=lambda rules: (feature_count(rules), 0, 0),
    forward=_forward,
    quick=True,
    prior_deals=40,
)
