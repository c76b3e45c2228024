"""The four tabs of the labelling page. Each browser window has its own."""
