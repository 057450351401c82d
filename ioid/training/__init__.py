"""What each stage trains and on which loss. Knows nothing of Ray."""
