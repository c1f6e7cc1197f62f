"""Every kind of agent, and the files that they are read from."""
