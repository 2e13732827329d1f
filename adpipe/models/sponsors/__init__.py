"""The model `sponsors`: a grid of seconds, the network, and the spans that it finds."""
