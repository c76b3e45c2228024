"""The labelling loop: which rows to label, which labels to doubt, and which model is better."""
