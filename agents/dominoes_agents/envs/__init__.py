"""The environments in which one learner plays against bots."""
