"""The level `sam`: SAM draws the edges, and the evidence says which of its pieces are what."""
