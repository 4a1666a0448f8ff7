"""GL buffers, and saving and querying the state of a context that another program owns."""
