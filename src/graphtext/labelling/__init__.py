"""Help with labelling: which rows to label, which labels to doubt, and which model is better."""
