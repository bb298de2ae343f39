"""An external classifier as an encoder: its own last layer is the head, so the evidence is of its prediction."""
