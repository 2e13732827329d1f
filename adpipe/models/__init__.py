"""Networks, losses and the decoding of their outputs, in plain torch."""
