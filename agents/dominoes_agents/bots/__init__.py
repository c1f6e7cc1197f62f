"""The base class of agents, and the bots that the compiled loops play."""
