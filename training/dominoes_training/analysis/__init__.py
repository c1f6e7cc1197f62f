"""Questions about one agent that playing matches does not answer."""
