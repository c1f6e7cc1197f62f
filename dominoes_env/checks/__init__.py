"""All that comes from outside is checked here: values, files, and requests for memory."""
